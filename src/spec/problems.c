#include "spec/problems.h"

#include "base/text.h"

static void problem_free(void *data) {
    Problem *problem = data;
    g_strfreev(problem->path);
    g_free(problem->message);
    g_free(problem);
}

Problems *problems_new(void) {
    return g_ptr_array_new_with_free_func(problem_free);
}

void problem_add(Problems *problems, const char *const *path, const char *format, ...) {
    if (problems->len == PROBLEMS_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Problem problem = {g_strdupv((GStrv)path), text_printable(message, 600)};
    g_ptr_array_add(problems, g_memdup2(&problem, sizeof problem));
}

char *problem_describe(const Problem *problem) {
    GString *text = g_string_new(NULL);
    for (GStrv step = problem->path; *step; step++) {
        g_autofree char *key = text_printable(*step, 100);
        if (text_matches(key, "^[0-9]+$"))
            g_string_append_printf(text, "[%s]", key);
        else
            g_string_append_printf(text, "%s%s", text->len ? "." : "", key);
    }
    g_string_append_printf(text, "%s%s", text->len ? ": " : "", problem->message);
    return g_string_free(text, false);
}

GStrv field_path(const char *const *parent, const char *key) {
    g_autoptr(GStrvBuilder) path = g_strv_builder_new();
    g_strv_builder_addv(path, (const char **)parent);
    g_strv_builder_add(path, key);
    return g_strv_builder_end(path);
}

GStrv item_path(const char *const *parent, size_t index) {
    g_autofree char *key = g_strdup_printf("%zu", index);
    return field_path(parent, key);
}
