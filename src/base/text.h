#pragma once

#include <glib.h>
#include <stdbool.h>

/* A NULL-terminated list of strings, in place. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
/* `pattern` is compiled once and kept, so it must come from the program, not from its input. */
bool text_matches(const char *text, const char *pattern);
bool text_contains_any(const char *text, const char *const *parts);
/* The position of `word` in a NULL-terminated list, or -1. */
int text_index(const char *word, const char *const *list);

/* The candidate that `word` is most likely a misspelling of, or NULL. */
const char *text_nearest(const char *word, const char *const *candidates);
/* `did you mean "x"?` for a near miss, else the list of valid words. */
char *text_suggest(const char *word, const char *const *candidates);

/* Valid UTF-8 on one line, without terminal control sequences, cut to about `limit` bytes. */
char *text_printable(const char *text, size_t limit);

/* A line's bytes as valid UTF-8 without escape sequences, and with spaces for control characters other than tabs. */
GString *text_without_controls(const char *bytes, size_t length);
/* Whether they are printable ASCII and tabs alone, and so need none of that. */
bool text_is_plain_ascii(const char *bytes, size_t length);
/* How many of a terminal's columns it takes. */
int character_width(gunichar character);
int text_width(const char *printable);

/* The shortest decimal form that reads back as the same double. */
char *text_from_double(double value);

/* Replaces an owned string with another owned one. */
void text_take(char **slot, char *text);

void strings_sort(GStrv strings);
char *text_from_base64(const char *encoded);
