#include "agent/pod_layout.h"
#include "agent/state.h"
#include "store/upload_index.h"

StoreAccess access_to(const Site *site, const json_t *welcome, const char *place, Meter *meter) {
    if (site->local)
        return (StoreAccess){.meter = meter};
    /* The job's own credentials are for the places that it names; the namespace's are for its store. */
    const char *namespace_store = json_text_at(welcome, "namespaceStore");
    g_autofree char *uploads = upload_index_root(place);
    bool own = json_at(welcome, "spec.storeCredentials") && !uploads &&
               !(namespace_store && place && g_str_has_prefix(place, namespace_store));
    return (StoreAccess){
        .secret_folder = own ? POD_JOB_SECRET : POD_NAMESPACE_SECRET, .claims_folder = POD_CLAIMS, .meter = meter};
}

json_t *with_welcome(const Agent *agent, json_t *more) {
    json_object_set(more, "welcome", agent->welcome);
    return more;
}
