#include "base/text.h"

#include <math.h>

enum { LONGEST_WORD = 64 };

bool text_equal(const char *a, const char *b) {
    return g_strcmp0(a, b) == 0;
}

bool text_matches(const char *text, const char *pattern) {
    static GMutex lock;
    static GHashTable *compiled;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!compiled)
        compiled = g_hash_table_new(g_str_hash, g_str_equal);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (!regex)
        g_hash_table_insert(compiled, g_strdup(pattern),
                            regex = g_regex_new(pattern, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0, NULL));
    return g_regex_match(regex, text, 0, NULL);
}

bool text_contains_any(const char *text, const char *const *parts) {
    for (; text && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

int text_index(const char *word, const char *const *list) {
    for (int i = 0; word && list[i]; i++)
        if (*word == *list[i] && text_equal(word, list[i]))
            return i;
    return -1;
}

/* Lower case without separators, so that learning_rate and learningRate are the same word. */
static size_t fold(const char *word, char folded[LONGEST_WORD]) {
    size_t length = 0;
    for (; *word && length < LONGEST_WORD; word++)
        if (!strchr("_- ", *word))
            folded[length++] = g_ascii_tolower(*word);
    return length;
}

/* Edit distance in which swapping two neighbours is one edit. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(gap, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

const char *text_nearest(const char *word, const char *const *candidates) {
    char folded[LONGEST_WORD], other[LONGEST_WORD];
    size_t length = fold(word, folded);
    size_t allowed = MIN(length / 4, 2);
    const char *nearest = NULL;
    for (; *candidates; candidates++) {
        size_t edits = distance(folded, length, other, fold(*candidates, other));
        if (edits < allowed || (edits == allowed && !nearest)) {
            nearest = *candidates;
            allowed = edits;
        }
    }
    return nearest;
}

char *text_suggest(const char *word, const char *const *candidates) {
    const char *nearest = text_nearest(word, candidates);
    if (nearest)
        return g_strdup_printf("did you mean \"%s\"?", nearest);
    g_autofree char *list = g_strjoinv(", ", (char **)candidates);
    return g_strdup_printf("valid: %s", list);
}

/* The end of the escape sequence that starts here, by ECMA-48. One that is not closed ends with the text. */
static const char *skip_escape(const char *at, const char *end) {
    if (++at == end)
        return end;
    if (*at && strchr("]PX^_", *at)) {
        while (at < end && *at != '\a' && *at != '\033')
            at++;
        return at + (at < end && *at == '\a');
    }
    char first_final = *at == '[' ? '@' : '0';
    at += *at == '[';
    while (at < end && *at >= ' ' && *at < first_final)
        at++;
    return at + (at < end && *at >= first_final && *at <= '~');
}

static bool is_plain(unsigned char byte) {
    return (byte >= ' ' && byte <= '~') | (byte == '\t');
}

bool text_is_plain_ascii(const char *bytes, size_t length) {
    /* Whole blocks without a branch, which the compiler turns into vector instructions. */
    enum { BLOCK = 16 };
    unsigned char odd = 0;
    size_t at = 0;
    for (; at + BLOCK <= length; at += BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            odd |= !is_plain((unsigned char)bytes[at + i]);
    for (; at < length; at++)
        odd |= !is_plain((unsigned char)bytes[at]);
    return !odd;
}

GString *text_without_controls(const char *bytes, size_t length) {
    GString *plain = g_string_sized_new(length);
    for (const char *at = bytes, *end = bytes + length; at < end;) {
        if (*at == '\033') {
            at = skip_escape(at, end);
        } else if ((unsigned char)*at < 0x80) {
            g_string_append_c(plain, is_plain((unsigned char)*at) ? *at : ' ');
            at++;
        } else {
            gunichar character = g_utf8_get_char_validated(at, end - at);
            bool valid = g_unichar_validate(character);
            g_string_append_unichar(plain, !valid ? 0xFFFD : g_unichar_iscntrl(character) ? ' ' : character);
            at = valid ? g_utf8_next_char(at) : at + 1;
        }
    }
    return plain;
}

char *text_printable(const char *text, size_t limit) {
    size_t length = strnlen(text, limit * 4);
    GString *printable = text_without_controls(text, length);
    size_t kept = MIN(printable->len, limit);
    while ((printable->str[kept] & 0xC0) == 0x80)
        kept++;
    if (kept < printable->len || text[length])
        g_string_append(g_string_truncate(printable, kept), "...");
    return g_strdelimit(g_string_free(printable, false), "\t", ' ');
}

int character_width(gunichar character) {
    return character < 0x80 ? 1 : g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int text_width(const char *printable) {
    int width = 0;
    for (; *printable; printable = g_utf8_next_char(printable))
        width += character_width(g_utf8_get_char(printable));
    return width;
}

char *text_from_double(double value) {
    /* Starting at the number of whole digits keeps 1000.0 from turning into 1e+03. */
    int digits = fabs(value) >= 1 && fabs(value) < 1e17 ? (int)log10(fabs(value)) + 1 : 1;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    do
        g_snprintf(text, sizeof text, "%.*g", digits, value);
    while (g_ascii_strtod(text, NULL) != value && digits++ < 17);
    return g_strdup(text);
}

void text_take(char **slot, char *text) {
    g_free(*slot);
    *slot = text;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(GStrv strings) {
    qsort(strings, g_strv_length(strings), sizeof *strings, compare_strings);
}

char *text_from_base64(const char *encoded) {
    size_t length = 0;
    g_autofree guchar *bytes = g_base64_decode(encoded, &length);
    return g_strndup((const char *)bytes, length);
}
