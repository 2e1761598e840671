/* What the dashboard keeps of a job's output: its curves and its last lines, in bounded memory.
 * One thread writes while another reads. Reference-counted. */
#pragma once

#include "base/json.h"

enum { TRANSCRIPT_LINES = 1000, TRANSCRIPT_CURVES = 64 };

typedef struct Transcript Transcript;

Transcript *transcript_new(void);
Transcript *transcript_ref(Transcript *transcript);
void transcript_unref(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_unref)

/* A NUL-terminated line, as an agent prints it. */
void transcript_add(Transcript *transcript, const char *line, size_t length);
/* The lines that follow come from another copy of the log, and will take the place of those before. Curves stay. */
void transcript_turn_page(Transcript *transcript);
/* The writer has read all that there was. */
void transcript_catch_up(Transcript *transcript);
void transcript_complain(Transcript *transcript, const char *problem);
/* The writer has failed, and another may be started on a new transcript. */
void transcript_give_up(Transcript *transcript, const char *problem);

/* Tells the writer to stop. */
void transcript_abandon(Transcript *transcript);
bool transcript_is_abandoned(Transcript *transcript);

/* Both give {version, loading, problem} and, unless the version is still `since`,
 * `curves`: [{name, axis: "step" or "epoch", and the rest of curve_to_json}], or `lines`, which are printable. */
json_t *transcript_curves(Transcript *transcript, int64_t since);
json_t *transcript_lines(Transcript *transcript, int64_t since);
