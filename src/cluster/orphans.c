#include "cluster/orphans.h"

#include "base/text.h"
#include "cluster/state.h"

/* Those that take minutes to make, and others whose ID follows from the plan. */
static const struct {
    const char *type, *separator;
    const char *parts[2];
} IDS[] = {
    {"aws_eks_cluster", "", {"name"}},
    {"aws_eks_node_group", ":", {"cluster_name", "node_group_name"}},
    {"aws_eks_addon", ":", {"cluster_name", "addon_name"}},
    {"aws_iam_role", "", {"name"}},
    {"aws_ecr_repository", "", {"name"}},
    {"aws_s3_bucket", "", {"bucket"}},
    {"aws_placement_group", "", {"name"}},
    {"aws_route", "_", {"route_table_id", "destination_cidr_block"}},
    {"aws_route_table_association", "/", {"subnet_id", "route_table_id"}},
    {"google_storage_bucket", "", {"name"}},
    {"google_container_cluster", "/", {"location", "name"}},
    {"google_container_node_pool", "/nodePools/", {"cluster", "name"}},
};

bool orphans_are_possible(const json_t *state, const Cloud *cloud) {
    return state_resource(state, cloud->network_type) != NULL;
}

bool orphans_name_is_taken(const char *message) {
    return text_matches(message, "(?i)already ?(exists|own|associated)|\\.Duplicate");
}

static json_t *import_id(const json_t *resource) {
    for (size_t i = 0; i < G_N_ELEMENTS(IDS); i++) {
        if (!text_equal(json_text_at(resource, "type"), IDS[i].type))
            continue;
        const json_t *planned = json_at(resource, "change.after");
        const char *first = json_text_at(planned, IDS[i].parts[0]),
                   *second = IDS[i].parts[1] ? json_text_at(planned, IDS[i].parts[1]) : "";
        return first && second ? json_format("%s%s%s", first, IDS[i].separator, second) : NULL;
    }
    return NULL;
}

bool orphans_find(const json_t *plan, const json_t *errors, json_t *imports) {
    size_t known = json_array_size(imports);
    JSON_EACH (diagnostic, (json_t *)errors) {
        const char *address = json_text_or(diagnostic, "address", "");
        g_autoptr(json_t) id = import_id(json_find(json_at(plan, "resource_changes"), "address", address));
        if (id && orphans_name_is_taken(json_text_or(diagnostic, "summary", "")) && !json_find(imports, "to", address))
            json_array_append_new(imports, json_pack("{s:s, s:O}", "to", address, "id", id));
    }
    return json_array_size(imports) > known;
}

bool orphans_check(const json_t *plan, const char *cluster, GError **error) {
    JSON_EACH (resource, json_at(plan, "resource_changes")) {
        const json_t *found = json_at(resource, "change.before");
        const char *owner =
            json_text_or(found, "effective_labels.mlt-cluster",
                         json_string_value(json_object_get(json_at(found, "tags_all"), "mlt.dev/cluster")));
        /* Pools and routes have no tags, and are inside what the state holds. */
        if (json_at(resource, "change.importing") && !text_equal(owner, cluster) &&
            !text_matches(json_text_at(resource, "type"), "_node_pool$|^aws_route"))
            return FAIL(error, ERROR_FAILED,
                        "the %s %s exists, and mlt did not make it. Run `mlt cluster down`, which leaves it alone, and "
                        "choose another name",
                        json_text_at(resource, "type"), json_text_or(resource, "change.importing.id", ""));
    }
    return true;
}
