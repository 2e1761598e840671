/* Decides, from every node's facts, when a save is complete. docs/checkpoints.md states the rules. */
#pragma once

#include "gang/protocol.h"

typedef struct Judge Judge;

typedef struct {
    const Report *const *reports; /* one for each node, all of the same attempt */
    int nodes;
    bool undisturbed;   /* no worker has failed or been asked to stop */
    bool explicit_only; /* the script has used the commit file */
    Millis now;
} Hearing;

typedef struct {
    json_t *units;  /* the complete ones, as an array; NULL if there is none */
    json_t *passed; /* older numbered saves, which these overtake */
    bool certain, explicit;
    int64_t step;
    Millis saved_at, ask_again_at;
} Verdict;

void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

/* Marks start above `now`, so that they are later than any that an earlier host gave out. */
Judge *judge_new(Millis now);
void judge_free(Judge *judge);
void judge_forget(Judge *judge);

Verdict judge_hear(Judge *judge, const Hearing *hearing);
int64_t judge_mark(const Judge *judge);
