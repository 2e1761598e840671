/* cmocka, and what most unit tests need. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "base/yaml.h"
#include "spec/manifest.h"

#define TEST(name) static void name(G_GNUC_UNUSED void **state)
#define RUN(...)                                                                                                       \
    int main(void) {                                                                                                   \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                               \
        return cmocka_run_group_tests(tests, NULL, NULL);                                                              \
    }
#define CASE cmocka_unit_test

/* YAML, since it needs no escaped quotes. */
static inline json_t *value_of(const char *text) {
    g_autoptr(GError) error = NULL;
    g_autoptr(YamlNode) node = yaml_parse_one("test", text, strlen(text), &error);
    g_assert_no_error(error);
    return yaml_to_json(node, YAML_AS_MODERN);
}

static inline void assert_json(const json_t *actual, const char *expected) {
    g_autoptr(json_t) wanted = value_of(expected);
    g_autofree char *text = json_to_text(actual);
    if (!json_equal(actual, wanted))
        fail_msg("expected %s, not %s", expected, text);
}

static inline void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}

/* Frees `actual`. */
static inline void assert_text(char *actual, const char *expected) {
    g_autofree char *owned = actual;
    assert_string_equal(owned ? owned : "(null)", expected ? expected : "(null)");
}

static inline Manifest *manifest_with(const char *spec) {
    g_autofree char *text =
        g_strdup_printf("{apiVersion: mlt.dev/v1alpha1, kind: MLTraining, metadata: {name: job}, spec: {%s}}", spec);
    g_autoptr(GError) error = NULL;
    Manifest *manifest = manifest_parse("test", text, strlen(text), TARGET_ANY, NULL, &error);
    g_assert_no_error(error);
    return manifest;
}
