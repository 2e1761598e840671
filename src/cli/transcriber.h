/* Reads a job's output into a transcript, on a thread and a connection of its own, until the transcript is abandoned.
 */
#pragma once

#include "kube/config.h"
#include "ui/transcript.h"

/* The strings of `flags` must last as long as the process. */
void transcriber_start(const KubeFlags *flags, const json_t *job, Transcript *transcript);
