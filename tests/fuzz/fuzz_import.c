/* Another tool's manifests, as `mlt import` reads them. */
#include "fuzz.h"

#include "import/import.h"

/* Notes become comments, so a line break in one would add to the manifest. */
static void check_notes(const json_t *owner) {
    JSON_EACH (note, json_at(owner, "notes"))
        assert_printable(json_string_value(note));
}

void fuzz(const char *text, size_t length) {
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = import_jobs("source.yaml", text, length, &error);
    assert_either(result != NULL, error);
    check_notes(result);
    JSON_EACH (job, json_at(result, "jobs")) {
        g_assert(text_equal(json_text_at(job, "manifest.kind"), "MLTraining"));
        assert_survives_yaml(json_at(job, "manifest"));
        check_notes(job);
    }
}
