/* Conveniences over jansson. A path is object keys joined by dots; every reader accepts NULL. */
#pragma once

#include <jansson.h>

#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Declares `item` and walks it over an array; anything else counts as empty. */
#define JSON_EACH(item, array)                                                                                         \
    for (json_t *item##_array = (array), *item = json_array_get(item##_array, 0), *item##_more = item; item##_more;    \
         item##_more = NULL)                                                                                           \
        for (size_t item##_index = 0; item; item = json_array_get(item##_array, ++item##_index))

/* Accepts all that the API server can send, so that one odd object cannot make a whole list unreadable:
 * integers past 64 bits become reals, NUL becomes U+FFFD, and values nested over 1,000 deep become null. */
json_t *json_parse(const char *text, size_t length, GError **error);
char *json_to_text(const json_t *value);

json_t *json_at(const json_t *root, const char *path);
const char *json_text_at(const json_t *root, const char *path);
const char *json_text_or(const json_t *root, const char *path, const char *fallback);
int64_t json_int_or(const json_t *root, const char *path, int64_t fallback);
bool json_true_at(const json_t *root, const char *path);

/* Stores `value`, which it takes over, creating objects along the path. A NULL value stores nothing. */
void json_put(json_t *root, const char *path, json_t *value);
/* The array at the path, created if it is absent. */
json_t *json_array_at(json_t *root, const char *path);
/* The first object in `array` whose `key` is the string `value`. */
json_t *json_find(const json_t *array, const char *key, const char *value);
bool json_has_text(const json_t *array, const char *text);

/* A string from any bytes; NULL for NULL. */
json_t *json_text(const char *text);
json_t *json_format(const char *format, ...) G_GNUC_PRINTF(1, 2);
json_t *json_from_strv(const char *const *strings);
/* The strings of an array, or the keys of an object. */
GStrv json_to_strv(const json_t *value);

/* Replaces an owned value with another owned one. */
void json_take(json_t **slot, json_t *value);
