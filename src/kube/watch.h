/* Follows a collection: lists it in pages, then watches, and recovers from whatever interrupts either. */
#pragma once

#include "kube/client.h"

typedef struct Watch Watch;

/* The callbacks must not free the watch. All but on_change are optional. */
typedef struct {
    void (*on_change)(void *data, json_t *object);
    /* `object` is NULL if it vanished while the watch was down. */
    void (*on_delete)(void *data, const char *uid, json_t *object);
    void (*on_synced)(void *data);                     /* after each whole list */
    void (*on_error)(void *data, const GError *error); /* before trying again */
    void *data;
} WatchHandler;

/* `path` may carry selectors. */
Watch *watch_start(Kube *kube, const char *path, const WatchHandler *handler);
bool watch_has_synced(const Watch *watch);
void watch_free(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)
