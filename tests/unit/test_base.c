#include "check.h"

#include "base/files.h"
#include "base/lines.h"

TEST(durations_read_and_print) {
    assert_int_equal(duration_parse("1h30m"), MINUTES(90));
    assert_int_equal(duration_parse("1.5s"), 1500);
    assert_int_equal(duration_parse("250ms"), 250);
    for (const char *const *bad = WORDS("", "5", "s", "-1s", "1s ", "1e99d"); *bad; bad++)
        assert_int_equal(duration_parse(*bad), -1);
    assert_text(duration_format(999), "0s");
    assert_text(duration_format(SECONDS(200)), "3m20s");
    assert_text(duration_format(MINUTES(60 * 52) + SECONDS(5)), "2d4h");
}

TEST(only_near_words_are_suggested) {
    const char *const *known = WORDS("learningRate", "nodes", "env");
    assert_string_equal(text_nearest("learning_rate", known), "learningRate");
    assert_string_equal(text_nearest("ndoes", known), "nodes");
    assert_null(text_nearest("pwd", known));
    assert_null(text_nearest("hostname", known));
}

TEST(printable_text_has_no_control_sequences) {
    assert_text(text_printable("\033[31mred\033[0m\ta\033]0;title\a\xff", 100), "red a\xef\xbf\xbd");
    assert_text(text_printable("a\033]52;c;eA==\033\\b\033Pq\033\\c\033(0d\033ce\033[?1049hf\xc2\x9b"
                               "g\rh",
                               100),
                "abcdef g h");
    assert_text(text_printable("ééé", 3), "éé...");
    assert_true(text_is_plain_ascii("a long enough line\twith a tab", 29));
    assert_false(text_is_plain_ascii("a long\033enough line", 18));
    assert_false(text_is_plain_ascii("a long enough line\x7f", 19));
    assert_text(text_printable("\033[", 100), "");
    assert_text(text_printable("abcdef", 3), "abc...");
}

TEST(doubles_print_short) {
    assert_text(text_from_double(0.1), "0.1");
    assert_text(text_from_double(1000), "1000");
    assert_text(text_from_double(3e-5), "3e-05");
}

TEST(json_that_jansson_refuses_is_read) {
    const char *text = "{\"big\": 12345678901234567890, \"exact\": 9007199254740993, \"a\\u0000\": \"\\\\u0000\"}";
    g_autoptr(json_t) value = json_parse(text, strlen(text), NULL);
    assert_true(json_is_real(json_at(value, "big")));
    assert_int_equal(json_int_or(value, "exact", 0), 9007199254740993);
    assert_string_equal(json_text_at(value, "a\xef\xbf\xbd"), "\\u0000");

    g_autofree char *opening = g_strnfill(5000, '['), *closing = g_strnfill(5000, ']'),
                    *deep = g_strconcat("{\"deep\":", opening, closing, ",\"after\":1}", NULL);
    g_autoptr(json_t) cut = json_parse(deep, strlen(deep), NULL);
    assert_int_equal(json_int_or(cut, "after", 0), 1);
    assert_null(json_parse("{\"a\": \"", 7, NULL));
}

TEST(yaml_scalars_are_typed_as_asked) {
    const char *text = "[1e-4, 010, no, 0x1F, -7, '3', ~, 1.2.3, !!str 5]";
    g_autoptr(YamlNode) node = yaml_parse_one("test", text, strlen(text), NULL);
    g_autoptr(json_t) modern = yaml_to_json(node, YAML_AS_MODERN), kubectl = yaml_to_json(node, YAML_AS_KUBECTL);
    assert_text(json_to_text(modern), "[0.0001,\"010\",\"no\",\"0x1F\",-7,\"3\",null,\"1.2.3\",\"5\"]");
    assert_text(json_to_text(kubectl), "[0.0001,8,false,31,-7,\"3\",null,\"1.2.3\",\"5\"]");
}

TEST(yaml_merge_keys_yield_to_own_keys) {
    g_autoptr(json_t) value = value_of("a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {<<: [*a, *b], y: 3}");
    assert_json(json_at(value, "c"), "{x: 1, y: 3, z: 2}");
}

TEST(written_yaml_reads_back_the_same_for_kubectl) {
    g_autoptr(json_t) value =
        value_of("{n: 'no', a: ['010', '', '1e3', '2001-01-01', \"two\\nlines\", 'a: b', 1.5, true, ~], e: {}}");
    g_autofree char *text = yaml_from_json(value);
    g_autoptr(YamlNode) node = yaml_parse_one("test", text, strlen(text), NULL);
    g_autoptr(json_t) again = yaml_to_json(node, YAML_AS_KUBECTL);
    assert_true(json_equal(value, again));
}

static void collect(void *seen, const char *line, G_GNUC_UNUSED size_t length, char end) {
    g_string_append_printf(seen, "%s<%c>", line, end == '\n' ? 'n' : end == '\r' ? 'r' : '0');
}

TEST(lines_do_not_depend_on_how_the_bytes_arrive) {
    const char *input = "a\r\nb\rc\r\r\n\n12345\n1234567\rend";
    for (size_t chunk = 1; chunk <= strlen(input); chunk++) {
        g_autoptr(GString) seen = g_string_new(NULL);
        LineReader reader = {collect, seen, 5, true};
        for (size_t at = 0; at < strlen(input); at += chunk)
            lines_feed(&reader, input + at, MIN(chunk, strlen(input) - at));
        lines_finish(&reader);
        assert_string_equal(seen->str, "a<n>b<r>c<n><n>12345<n>12345<0>67<r>end<0>");
    }
}

TEST(paths_that_leave_their_folder_are_told_apart) {
    assert_true(path_is_contained("a/..b/c.."));
    for (const char *const *bad = WORDS("", "/etc", "..", "a/../../b", "a//b", "a/", "./a"); *bad; bad++)
        assert_false(path_is_contained(*bad));
}

RUN(CASE(durations_read_and_print), CASE(only_near_words_are_suggested), CASE(printable_text_has_no_control_sequences),
    CASE(doubles_print_short), CASE(json_that_jansson_refuses_is_read), CASE(yaml_scalars_are_typed_as_asked),
    CASE(yaml_merge_keys_yield_to_own_keys), CASE(written_yaml_reads_back_the_same_for_kubectl),
    CASE(lines_do_not_depend_on_how_the_bytes_arrive), CASE(paths_that_leave_their_folder_are_told_apart))
