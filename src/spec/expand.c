#include "spec/expand.h"

#include "base/text.h"

/* The length of the name if a reference starts here, else 0. */
static size_t reference_at(const char *text) {
    if (text[0] != '$' || text[1] != '(')
        return 0;
    size_t length = strcspn(text + 2, "$() \t\n");
    return text[2 + length] == ')' ? length : 0;
}

static char *substitute(const char *text, const json_t *values, bool *complete, GStrvBuilder *references) {
    GString *expanded = g_string_new(NULL);
    *complete = true;
    while (*text) {
        if (strncmp(text, "$$(", 3) == 0) {
            g_string_append(expanded, "$(");
            text += 3;
            continue;
        }
        size_t length = reference_at(text);
        if (length && references) {
            g_autofree char *name = g_strndup(text + 2, length);
            g_strv_builder_add(references, name);
        }
        const json_t *value = length ? json_object_getn(values, text + 2, length) : NULL;
        if (!value) {
            g_string_append_c(expanded, *text++);
            continue;
        }
        *complete &= json_is_string(value);
        g_string_append(expanded, json_is_string(value) ? json_string_value(value) : "");
        text += length + 3;
    }
    return g_string_free(expanded, false);
}

char *expand_text(const char *text, const json_t *values) {
    bool complete;
    g_autofree char *expanded = substitute(text, values, &complete, NULL);
    /* Text with spaces is a script or a sentence, and the rest of it still counts. */
    return complete || strpbrk(text, " \n") ? g_steal_pointer(&expanded) : NULL;
}

GStrv expand_command(const json_t *command, const json_t *values) {
    GPtrArray *arguments = g_ptr_array_new_null_terminated(1, g_free, true);
    const char *previous = "";
    JSON_EACH (item, (json_t *)command) {
        const char *text = json_string_value(item);
        char *argument = expand_text(text, values);
        if (argument)
            g_ptr_array_add(arguments, argument);
        else if (*text != '-' && text_matches(previous, "^--?[A-Za-z][^=]*$") && !strchr(text, '='))
            g_ptr_array_remove_index(arguments, arguments->len - 1);
        previous = argument ? text : "";
    }
    return (GStrv)g_ptr_array_free(arguments, false);
}

GStrv expand_references(const char *text) {
    bool complete;
    g_autoptr(GStrvBuilder) references = g_strv_builder_new();
    g_free(substitute(text, NULL, &complete, references));
    return g_strv_builder_end(references);
}
