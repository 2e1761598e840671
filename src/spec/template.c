#include "spec/template.h"

#include "base/text.h"
#include "spec/expand.h"

static json_t *fill_string(const char *text, const json_t *values) {
    size_t length = strlen(text);
    const json_t *whole =
        g_str_has_prefix(text, "$(") && text[length - 1] == ')' ? json_object_getn(values, text + 2, length - 3) : NULL;
    if (whole)
        return json_is_null(whole) ? NULL : json_deep_copy(whole);
    g_autofree char *expanded = expand_text(text, values);
    return json_text(expanded);
}

static json_t *fill_object(const json_t *template, const json_t *values) {
    const char *condition = json_text_at(template, "$if"), *key;
    json_t *member = condition ? json_object_get(values, condition) : json_true();
    if (!member || json_is_null(member) || json_is_false(member))
        return NULL;
    json_t *filled = json_object();
    json_object_foreach ((json_t *)template, key, member)
        if (text_index(key, WORDS("$if", "$each")) < 0)
            json_object_set_new(filled, key, template_fill(member, values));
    return filled;
}

json_t *template_fill(const json_t *template, const json_t *values) {
    if (json_is_string(template))
        return fill_string(json_string_value(template), values);
    if (json_is_object(template))
        return fill_object(template, values);
    if (!json_is_array(template))
        return json_deep_copy(template);
    json_t *filled = json_array();
    JSON_EACH (item, (json_t *)template) {
        const char *list = json_text_at(item, "$each");
        if (!list)
            json_array_append_new(filled, template_fill(item, values));
        JSON_EACH (each, list ? json_object_get(values, list) : NULL) {
            g_autoptr(json_t) more = json_copy((json_t *)values);
            json_object_set(more, "each", each);
            json_object_update(more, each);
            json_array_append_new(filled, template_fill(item, more));
        }
    }
    return filled;
}
