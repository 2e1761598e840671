/* What is wrong with a manifest, by field. The CLI adds lines; the operator puts it in the status. */
#pragma once

#include <glib.h>

typedef struct {
    GStrv path; /* keys, and list indices as text */
    char *message;
} Problem;

typedef GPtrArray Problems;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Problems, g_ptr_array_unref)

enum { PROBLEMS_MAX = 20 };

Problems *problems_new(void);
void problem_add(Problems *problems, const char *const *path, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Such as "spec.inputs[0].uri: is required". */
char *problem_describe(const Problem *problem);

GStrv field_path(const char *const *parent, const char *key);
GStrv item_path(const char *const *parent, size_t index);
