#include "store/s3_xml.h"

#include <expat.h>

#include "base/text.h"
#include "net/http.h"

typedef struct {
    json_t *root, *record;
    GString *text;
    int depth;
} Parse;

static void on_start(void *data, const char *name, G_GNUC_UNUSED const char **attributes) {
    Parse *parse = data;
    if (parse->depth++ == 0)
        json_object_set_new(parse->root, "", json_string(name));
    g_string_truncate(parse->text, 0);
}

static void on_text(void *data, const char *text, int length) {
    g_string_append_len(((Parse *)data)->text, text, length);
}

static void on_end(void *data, const char *name) {
    Parse *parse = data;
    if (--parse->depth >= 2) {
        if (!parse->record)
            parse->record = json_object();
        json_object_set_new(parse->record, name, json_string(parse->text->str));
    } else if (parse->depth == 1 && parse->record) {
        json_array_append_new(json_array_at(parse->root, name), g_steal_pointer(&parse->record));
    } else if (parse->depth == 1) {
        json_object_set_new(parse->root, name, json_string(parse->text->str));
    }
}

json_t *s3_xml_parse(const char *text, size_t length) {
    g_autoptr(GString) characters = g_string_new(NULL);
    g_autoptr(json_t) root = json_object();
    Parse parse = {.root = root, .text = characters};
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, &parse);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    /* S3 sends spaces ahead of a slow reply, and XML allows none before its declaration. */
    size_t padding = 0;
    while (padding < length && g_ascii_isspace(text[padding]))
        padding++;
    bool ok = XML_Parse(parser, text + padding, (int)(length - padding), true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    json_decref(parse.record);
    return ok ? g_steal_pointer(&root) : NULL;
}

bool s3_explain(long status, const json_t *reply, const char *bucket, bool signed_in, GError **error) {
    const char *code = json_text_or(reply, "Code", ""), *message = json_text_or(reply, "Message", "no details");
    if (text_equal(code, "NoSuchBucket"))
        return FAIL(error, ERROR_FAILED, "the bucket \"%s\" does not exist", bucket);
    if (text_equal(code, "InvalidAccessKeyId"))
        return FAIL(error, ERROR_FAILED, "the store does not know this AWS_ACCESS_KEY_ID");
    if (text_equal(code, "SignatureDoesNotMatch"))
        return FAIL(error, ERROR_FAILED, "AWS_SECRET_ACCESS_KEY does not belong to this access key");
    if (text_equal(code, "RequestTimeTooSkewed"))
        return FAIL(error, ERROR_FAILED, "this machine's clock is too far from the store's");
    if (status == 301 || text_equal(code, "AuthorizationHeaderMalformed"))
        return FAIL(error, ERROR_FAILED, "the bucket is in another region; set AWS_REGION (%s)", message);
    if ((status == 401 || status == 403) && !signed_in)
        return FAIL(error, ERROR_FAILED, "access denied, and no credentials were found");
    if (status == 403)
        return FAIL(error, ERROR_FAILED, "access denied (%s)", message);
    if (status == 404)
        return FAIL(error, ERROR_NOT_FOUND, "no such object");
    if (status == 416)
        return FAIL(error, ERROR_DAMAGED, "the file is shorter than expected");
    if (status == 412)
        return FAIL(error, ERROR_CONFLICT, "the object changed while it was being read");
    bool transient =
        status == 200 || http_status_is_transient(status) ||
        text_index(code, WORDS("RequestTimeout", "XAmzContentSHA256Mismatch", "XAmzContentChecksumMismatch",
                               "BadDigest", "InvalidDigest", "IncompleteBody")) >= 0;
    return FAIL(error, transient ? ERROR_TRANSIENT : ERROR_FAILED, "the store answered %ld %s (%s)", status, code,
                message);
}
