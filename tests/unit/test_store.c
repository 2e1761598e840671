#include "check.h"

#include "base/digest.h"
#include "base/files.h"
#include "store/backend.h"
#include "store/pack.h"
#include "store/s3_xml.h"

/* The GET Object example of Amazon's "Signature Calculations for the Authorization Header". */
TEST(signs_as_amazon_does) {
    AwsSettings settings = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", .region = "us-east-1"};
    g_autofree char *empty = sha256_hex("", 0);
    g_auto(GStrv) headers = sigv4_sign(&settings, &(SigningInput){"GET", "examplebucket.s3.amazonaws.com", "/test.txt",
                                                                  "", WORDS("range:bytes=0-9"), empty,
                                                                  timestamp_parse("2013-05-24T00:00:00Z")});
    assert_contains(headers[g_strv_length(headers) - 1],
                    "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
}

TEST(replies_become_objects) {
    const char *text = "  <?xml "
                       "version='1.0'?><R><Contents><Key>a&amp;b</Key></Contents><Contents><Key>c</Key></"
                       "Contents><IsTruncated>true</IsTruncated></R>";
    g_autoptr(json_t) reply = s3_xml_parse(text, strlen(text));
    assert_json(reply, "{'': R, Contents: [{Key: a&b}, {Key: c}], IsTruncated: 'true'}");
    assert_null(s3_xml_parse("<a><b><c/>", 10));
}

static ErrorCode kind_of(long status, const char *reply) {
    g_autoptr(json_t) parsed = value_of(reply);
    g_autoptr(GError) error = NULL;
    s3_explain(status, parsed, "b", true, &error);
    return (ErrorCode)error->code;
}

TEST(only_passing_faults_are_tried_again) {
    assert_int_equal(kind_of(503, "{Code: SlowDown}"), ERROR_TRANSIENT);
    assert_int_equal(kind_of(200, "{Code: InternalError}"), ERROR_TRANSIENT);
    assert_int_equal(kind_of(403, "{Code: AccessDenied}"), ERROR_FAILED);
    assert_int_equal(kind_of(404, "{Code: NoSuchKey}"), ERROR_NOT_FOUND);
    assert_int_equal(kind_of(404, "{Code: NoSuchBucket}"), ERROR_FAILED);
}

TEST(the_largest_object_fits_ten_thousand_parts) {
    g_auto(Upload) upload = {0};
    StoreFile file = {.size = (int64_t)5 << 40};
    upload_init(&upload, &file, true);
    assert_true(upload.parts <= 10000 && upload.parts * upload.part_size >= file.size);
}

TEST(packed_code_cannot_leave_its_folder) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *inner = g_build_filename(folder, "inner", NULL),
                    *file = g_build_filename(folder, "file", NULL);
    assert_true(folder_create(inner, NULL) && file_write(file, "x", 1, 0666, NULL));
    g_autoptr(GBytes) pack = pack_create(inner, WORDS("../file"), NULL);
    assert_true(file_write(file, g_bytes_get_data(pack, NULL), g_bytes_get_size(pack), 0666, NULL));
    g_autoptr(GError) error = NULL;
    assert_false(pack_extract(file, inner, &error));
    assert_contains(error->message, "leaves its folder");
    assert_true(folder_remove(folder, NULL));
}

RUN(CASE(signs_as_amazon_does), CASE(replies_become_objects), CASE(only_passing_faults_are_tried_again),
    CASE(the_largest_object_fits_ten_thousand_parts), CASE(packed_code_cannot_leave_its_folder))
