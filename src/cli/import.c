#include <stdio.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "import/import.h"

/* Prints the manifest below its notes, which also go to standard error. Adds what it lacks to `problems`. */
static void print_job(const json_t *job, GString *problems) {
    g_autofree char *name = text_printable(json_text_or(job, "manifest.metadata.name", "the job"), 80);
    g_autoptr(GString) text = g_string_new(NULL);
    JSON_EACH (note, json_at(job, "notes")) {
        g_string_append_printf(text, "# %s\n", json_string_value(note));
        log_line("%s: %s", name, json_string_value(note));
    }
    g_autofree char *yaml = yaml_from_json(json_at(job, "manifest"));
    g_string_append(text, yaml);
    fputs(text->str, stdout);

    g_autoptr(GError) problem = NULL;
    g_autoptr(Manifest) manifest = manifest_parse(name, text->str, text->len, TARGET_SUBMIT, NULL, &problem);
    if (!manifest)
        g_string_append_printf(problems, "\n%s", problem->message);
}

bool import_command(Invocation *call, GError **error) {
    if (!command_parse(call, NULL, error))
        return false;
    const char *file = call->words[1];
    g_autoptr(GString) text = file_read(file, MANIFEST_MAX_BYTES, error), problems = g_string_new(NULL);
    g_autoptr(json_t) result =
        text ? import_jobs(text_equal(file, "-") ? "<stdin>" : file, text->str, text->len, error) : NULL;
    if (!result)
        return error_mark(error, ERROR_INPUT);
    JSON_EACH (job, json_at(result, "jobs")) {
        fputs(job_index ? "---\n" : "", stdout);
        print_job(job, problems);
    }
    JSON_EACH (note, json_at(result, "notes"))
        log_line("%s", json_string_value(note));
    return !problems->len ||
           FAIL(error, ERROR_FAILED, "the manifest needs editing before it can run:%s", problems->str);
}
