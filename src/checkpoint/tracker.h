/* What one node knows about the saves in its checkpoint folder, from scans and events. Pure.
 * The gang's judge decides from every node's facts whether a save is complete. */
#pragma once

#include "base/json.h"

typedef struct Tracker Tracker;

Tracker *tracker_new(int world_size);
void tracker_free(Tracker *tracker);

/* Starts over from a restored folder. `base` is as for tracker_base. */
void tracker_reset(Tracker *tracker, json_t *base);

/* `open` is the set of paths that are open for writing; NULL means that any might be. */
void tracker_on_scan(Tracker *tracker, json_t *scan, const json_t *open, int64_t step);
void tracker_on_write(Tracker *tracker, bool by_rename);
void tracker_on_step(Tracker *tracker);
/* The workers were asked to stop, just after the last scan. */
void tracker_on_stop_request(Tracker *tracker);
/* A worker died. Call it after a scan with `open` NULL: what was not seen closed before then may be torn. */
void tracker_on_crash(Tracker *tracker);
/* A snapshot has become the newest checkpoint. `passed` names older units, which will never be one. */
void tracker_on_commit(Tracker *tracker, json_t *base, const json_t *passed);

/* {id, stamps: path to stamp, files: path to manifest entry, for those that this node owns}. Borrowed. */
json_t *tracker_base(const Tracker *tracker);
json_t *tracker_scan(const Tracker *tracker);
/* 0 if the unit has nothing new. */
int64_t tracker_version(const Tracker *tracker, const char *unit);
/* Unit to facts, for the units with something new:
 *   version      changes with the unit's files
 *   step         the step at that change
 *   unsafe       a file is open for writing, or may be torn
 *   interrupted  the workers' exit does not vouch for it
 *   shrunk       it lost a file, so it may be on its way out
 *   atomic       each of this node's saves is one file, and this one is whole
 *   committed    the commit file is its newest
 *   needs, has   sets of markers */
json_t *tracker_facts(const Tracker *tracker);
