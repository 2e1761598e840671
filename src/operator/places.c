#include "operator/places.h"

#include "spec/place.h"

void places_clear(Places *places) {
    g_free(places->home);
    g_free(places->output);
    g_free(places->namespace_store);
    *places = (Places){0};
}

char *places_home_in(const char *store, const char *namespace, const char *name) {
    g_autofree char *below = g_strconcat(namespace, "/", name, NULL);
    return store ? place_join(store, below) : NULL;
}

const json_t *places_work_volume(const JobSpec *spec) {
    JSON_EACH (volume, json_at(spec->json, "volumes"))
        if (json_at(volume, "size"))
            return volume;
    return NULL;
}

bool places_on_volume(const Places *places, const JobSpec *spec) {
    return places->fallback_claim || places_work_volume(spec);
}

Places places_choose(const PlacesQuery *query) {
    const json_t *spec = query->spec->json, *status = query->status;
    /* A running job without a place takes one that appears, unless its pods would have to mount it. */
    bool settled = status && (json_at(status, "store") || json_true_at(status, "fallbackClaim") ||
                              !query->namespace_store || !place_is_bucket(place_kind(query->namespace_store)));
    if (settled)
        return (Places){g_strdup(json_text_at(status, "store")), g_strdup(json_text_at(status, "output")),
                        g_strdup(json_text_at(status, "namespaceStore")), json_true_at(status, "fallbackClaim")};

    Places places = {.namespace_store = places_home_in(query->namespace_store, query->namespace, query->name)};
    const char *own_store = json_text_at(spec, "checkpoints.store"), *own_output = json_text_at(spec, "output");
    places.home =
        own_store ? places_home_in(own_store, query->namespace, query->name) : g_strdup(places.namespace_store);
    const char *output_root = places.namespace_store ? places.namespace_store : places.home;
    places.output = own_output    ? g_strdup(own_output)
                    : output_root ? g_strconcat(output_root, "/output/", query->uid, NULL)
                                  : NULL;
    places.fallback_claim = !places.home && !places_work_volume(query->spec) && query->has_default_class;
    return places;
}

json_t *places_to_json(const Places *places) {
    return json_pack("{s:s*, s:s*, s:s*, s:o*}", "store", places->home, "output", places->output, "namespaceStore",
                     places->namespace_store, "fallbackClaim", places->fallback_claim ? json_true() : NULL);
}

json_t *places_all(const Places *places, const JobSpec *spec) {
    json_t *all = job_spec_places(spec);
    json_array_append_new(all, json_text(places->home));
    json_array_append_new(all, json_text(places->output));
    return all;
}
