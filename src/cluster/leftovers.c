#include "cluster/leftovers.h"

#include "base/text.h"

json_t *leftovers_of(const json_t *volumes, const json_t *services) {
    json_t *leftovers = json_pack("{s:[], s:[], s:[]}", "disks", "lost", "balancers");
    JSON_EACH (volume, (json_t *)volumes) {
        const json_t *claim = json_at(volume, "spec.claimRef");
        const char *handle = json_text_at(volume, "spec.csi.volumeHandle");
        g_autofree char *owner = claim ? g_strdup_printf("the claim %s/%s", json_text_or(claim, "namespace", ""),
                                                         json_text_or(claim, "name", ""))
                                       : g_strdup_printf("the volume %s", json_text_at(volume, "metadata.name"));
        if (json_at(volume, "spec.local") || json_at(volume, "spec.hostPath") ||
            strstr(json_text_or(volume, "spec.csi.driver", ""), "openebs"))
            json_array_append_new(json_at(leftovers, "lost"), json_text(owner));
        else if (handle)
            json_array_append_new(json_at(leftovers, "disks"), json_format("the disk %s, of %s", handle, owner));
    }
    JSON_EACH (service, (json_t *)services)
        if (text_equal(json_text_at(service, "spec.type"), "LoadBalancer"))
            json_array_append_new(json_at(leftovers, "balancers"),
                                  json_format("%s/%s", json_text_at(service, "metadata.namespace"),
                                              json_text_at(service, "metadata.name")));
    return leftovers;
}
