/* A watched collection, of whose objects only a small digest is kept. */
#pragma once

#include "kube/watch.h"

typedef struct Mirror Mirror;

typedef struct {
    const char *api_version, *kind;
    const char *selector_kind, *selector; /* such as "labelSelector" and a label; or NULL */
    bool namespaced;
    /* An object's digest, or NULL for one that is of no interest. Without this function nothing is kept, and
     * the handler gets the objects as from a watch. */
    json_t *(*digest)(const json_t *object);
    const char *group_label; /* if set, groups are NAMESPACE/VALUE instead of namespaces */
} MirrorPlan;

/* Follows `namespaces`, or all for NULL. The handler's on_change gets NULL, and only when a digest has changed. */
Mirror *mirror_start(Kube *kube, const MirrorPlan *plan, const char *const *namespaces, const WatchHandler *handler);
bool mirror_has_synced(const Mirror *mirror);
/* Name to digest for one group, which is "" for a kind that has no namespace. Borrowed, and NULL if it is empty. */
json_t *mirror_group(const Mirror *mirror, const char *group);
