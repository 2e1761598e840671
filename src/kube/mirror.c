#include "kube/mirror.h"

#include "base/text.h"

struct Mirror {
    MirrorPlan plan;
    WatchHandler handler;
    GPtrArray *watches;
    json_t *groups;
    json_t *whereabouts; /* UID to [group, name] */
};

static void on_delete(void *data, const char *uid, G_GNUC_UNUSED json_t *object) {
    Mirror *mirror = data;
    const json_t *where = json_object_get(mirror->whereabouts, uid);
    const char *group = json_string_value(json_array_get(where, 0)),
               *name = json_string_value(json_array_get(where, 1));
    json_t *digests = where ? mirror_group(mirror, group) : NULL;
    /* The name may have passed to another object while the watch was down. */
    if (digests && text_equal(json_text_at(json_object_get(digests, name), "uid"), uid)) {
        json_object_del(digests, name);
        if (!json_object_size(digests))
            json_object_del(mirror->groups, group);
        mirror->handler.on_change(mirror->handler.data, NULL);
    }
    json_object_del(mirror->whereabouts, uid);
}

static void on_change(void *data, json_t *object) {
    Mirror *mirror = data;
    const char *uid = json_text_or(object, "metadata.uid", ""), *name = json_text_or(object, "metadata.name", "");
    const char *label =
        mirror->plan.group_label
            ? json_string_value(json_object_get(json_at(object, "metadata.labels"), mirror->plan.group_label))
            : NULL;
    g_autofree char *group =
        g_strconcat(json_text_or(object, "metadata.namespace", ""), label ? "/" : NULL, label, NULL);
    g_autoptr(json_t) digest = mirror->plan.digest(object);
    json_put(digest, "uid", json_string(uid));
    if (json_equal(digest, json_object_get(mirror_group(mirror, group), name)))
        return;
    on_delete(mirror, uid, NULL);
    if (!digest)
        return;
    if (!mirror_group(mirror, group))
        json_object_set_new(mirror->groups, group, json_object());
    json_object_set(mirror_group(mirror, group), name, digest);
    json_object_set_new(mirror->whereabouts, uid, json_pack("[ss]", group, name));
    mirror->handler.on_change(mirror->handler.data, NULL);
}

static void on_synced(void *mirror) {
    const WatchHandler *handler = &((Mirror *)mirror)->handler;
    handler->on_synced(handler->data);
}

static void on_error(void *mirror, const GError *error) {
    const WatchHandler *handler = &((Mirror *)mirror)->handler;
    handler->on_error(handler->data, error);
}

static char *mirror_path(const MirrorPlan *plan, const char *namespace) {
    return kube_with(kube_path(plan->api_version, plan->kind, namespace, NULL), plan->selector_kind, plan->selector);
}

Mirror *mirror_start(Kube *kube, const MirrorPlan *plan, const char *const *namespaces, const WatchHandler *handler) {
    Mirror *mirror =
        g_memdup2(&(Mirror){*plan, *handler, g_ptr_array_new(), json_object(), json_object()}, sizeof(Mirror));
    WatchHandler own = plan->digest ? (WatchHandler){on_change, on_delete, on_synced, on_error, mirror} : *handler;
    const char *const *namespace = namespaces && plan->namespaced ? namespaces : (const char *const[]){NULL, NULL};
    do {
        g_autofree char *path = mirror_path(plan, *namespace);
        g_ptr_array_add(mirror->watches, watch_start(kube, path, &own));
    } while (*++namespace);
    return mirror;
}

bool mirror_has_synced(const Mirror *mirror) {
    for (guint i = 0; i < mirror->watches->len; i++)
        if (!watch_has_synced(mirror->watches->pdata[i]))
            return false;
    return true;
}

json_t *mirror_group(const Mirror *mirror, const char *group) {
    return json_object_get(mirror->groups, group);
}
