#include "cluster/file.h"

#include <arpa/inet.h>

#include "base/text.h"
#include "cluster/document.h"
#include "cluster/group.h"
#include "setup/addons.h"
#include "setup/install.h"

static void check_place(const Review *review, const ClusterFile *file) {
    if (!text_matches(file->region, file->cloud->region_pattern)) {
        g_autofree char *of_zone = g_strndup(file->region, strlen(file->region) - 1);
        if (g_str_has_suffix(of_zone, "-"))
            *strrchr(of_zone, '-') = '\0';
        REPORT(review, problems, "region", "\"%.80s\" is no region of %s; did you mean \"%s\"?", file->region,
               file->cloud->name,
               text_matches(of_zone, file->cloud->region_pattern) ? of_zone : file->cloud->region_example);
    }
    if (file->cloud == &CLOUD_GKE && !json_at(file->spec, "project"))
        REPORT(review, problems, "project", "is required on gke");
    if (file->cloud == &CLOUD_EKS && json_at(file->spec, "project"))
        REPORT(review, problems, "project", "is for gke; on eks your credentials choose the account");
}

static int64_t minor_of(const char *version) {
    return g_ascii_strtoll(version + strlen("1."), NULL, 10);
}

static void check_version(const Review *review, const char *version) {
    const json_t *versions = json_at(review->catalog, "versions");
    const char *oldest = json_text_at(versions, "oldest"), *newest = json_text_at(versions, "newest"),
               *standard = json_text_or(versions, "standardSupport", oldest);
    if (minor_of(version) < minor_of(oldest))
        REPORT(review, problems, "version", "%s no longer offers Kubernetes %s; use \"%s\", or leave it out",
               review->cloud->name, version, json_text_or(versions, "default", newest));
    else if (minor_of(version) < minor_of(standard))
        REPORT(review, notes, "version", "%s is in extended support, which costs more; %s is not", version, standard);
    else if (minor_of(version) > minor_of(newest))
        REPORT(review, notes, "version", "%s is newer than any that mlt knows, and is passed on unchecked", version);
}

static void check_teams(const Review *review, const json_t *teams) {
    g_autoptr(json_t) seen = json_array();
    JSON_EACH (team, (json_t *)teams) {
        const char *name = json_string_value(team);
        if (text_matches(name, "^(mlt-(system|storage)$|kube-)"))
            REPORT(review, problems, "teams", "%s is the system's namespace; use another name", name);
        else if (json_has_text(seen, name))
            REPORT(review, problems, "teams", "%s is there twice", name);
        json_array_append(seen, team);
    }
}

static void check_network(const Review *review, const char *network) {
    g_auto(GStrv) parts = g_strsplit(network, "/", 2);
    struct in_addr address;
    guint64 bits = 32;
    if (inet_pton(AF_INET, parts[0], &address) != 1 ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, 32, &bits, NULL))) {
        REPORT(review, problems, "allowedNetworks", "\"%.80s\" is no IPv4 range, such as 203.0.113.0/24", network);
        return;
    }
    char first[INET_ADDRSTRLEN];
    address.s_addr &= htonl((uint32_t)(UINT64_C(0xffffffff) << (32 - bits)));
    g_autofree char *range = g_strdup_printf("%s/%d", inet_ntop(AF_INET, &address, first, sizeof first), (int)bits);
    if (!text_equal(range, network))
        REPORT(review, problems, "allowedNetworks", "\"%.80s\" is no IPv4 range; did you mean \"%s\"?", network, range);
}

static void check_tags(const Review *review, json_t *tags) {
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value) {
        g_autofree char *pair = g_strconcat(key, "\n", json_string_value(value), NULL);
        if (review->cloud == &CLOUD_GKE && !text_matches(pair, "^[a-z][-a-z0-9_]{0,62}\n[-a-z0-9_]{0,63}$"))
            REPORT(review, problems, "tags", "%.80s: Google takes up to 63 lower-case letters, digits, - and _", key);
        if (review->cloud == &CLOUD_EKS && !text_matches(pair, "^(?!aws:)[-\\w .:/=+@]{1,128}\n[-\\w .:/=+@]*$"))
            REPORT(review, problems, "tags",
                   "%.80s: AWS takes letters, digits, spaces and _.:/=+-@, and not aws:", key);
    }
}

static void check_addon(const Review *review, const char *addon) {
    g_autofree char *name = g_strndup(addon, strcspn(addon, ":"));
    g_autoptr(GError) problem = NULL;
    if (review->cloud == &CLOUD_GKE && text_index(name, WORDS("autoscaler", "ebs", "efa", "nvidia")) >= 0)
        REPORT(review, problems, "addons", "%s is not for GKE, which has its own; leave it out", name);
    else if (text_equal(name, "autoscaler"))
        REPORT(review, problems, "addons", "autoscaler is always installed; leave it out");
    else if (addon_is_store(name))
        REPORT(review, problems, "addons",
               "the teams' store is the cluster's bucket; give %s to another team later, with `mlt install`", name);
    else if (!setup_check_addon(addon, &problem))
        REPORT(review, problems, "addons", "%s", problem->message);
}

static void check_contents(const Review *review, const json_t *spec) {
    if (json_at(spec, "version"))
        check_version(review, json_text_at(spec, "version"));
    check_teams(review, json_at(spec, "teams"));
    JSON_EACH (network, json_at(spec, "allowedNetworks"))
        check_network(review, json_string_value(network));
    check_tags(review, json_at(spec, "tags"));
    JSON_EACH (addon, json_at(spec, "addons"))
        check_addon(review, json_string_value(addon));
}

static void resolve_groups(const Review *review, ClusterFile *file) {
    g_autoptr(json_t) given = json_copy(json_array_at(file->spec, "nodeGroups"));
    if (!json_find(given, "name", SYSTEM_GROUP))
        json_array_append_new(given, json_pack("{s:s}", "name", SYSTEM_GROUP));
    for (size_t i = 0; i < json_array_size(given); i++) {
        g_auto(GStrv) path = item_path(WORDS("spec", "nodeGroups"), i);
        Review of_group = *review;
        of_group.path = (const char *const *)path;
        const char *name = json_text_at(json_array_get(given, i), "name");
        if (json_find(file->groups, "name", name))
            REPORT(&of_group, problems, "name", "another group is named %s", name);
        json_array_append_new(file->groups, group_resolve(&of_group, file->region, json_array_get(given, i)));
    }
}

static json_t *variables_of(const ClusterFile *file) {
    static const char *const FIELDS[][2] = {{"project", "project"},
                                            {"region", "region"},
                                            {"version", "kubernetes_version"},
                                            {"teams", "teams"},
                                            {"cidr", "cidr"},
                                            {"allowedNetworks", "allowed_networks"},
                                            {"dataBuckets", "data_buckets"},
                                            {"tags", "tags"},
                                            {"addons", "addons"}};
    json_t *variables =
        json_pack("{s:s, s:O*}", "name", file->name, "kubernetes_version", json_at(file->catalog, "versions.default"));
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        json_put(variables, FIELDS[i][1], json_incref(json_at(file->spec, FIELDS[i][0])));
    JSON_EACH (group, file->groups) {
        g_autofree char *path = g_strconcat("node_groups.", json_text_at(group, "name"), NULL);
        json_put(variables, path, group_variable(file->cloud, file->catalog, group));
    }
    return variables;
}

ClusterFile *cluster_file_parse(const char *name, const GString *text, const json_t *catalogs, bool to_remove,
                                GError **error) {
    g_autoptr(ClusterFile) file = g_new0(ClusterFile, 1);
    file->document = document_parse("cluster", name, text, error);
    if (!file->document)
        return NULL;
    file->spec = json_at(file->document->object, "spec");
    file->name = json_text_at(file->document->object, "metadata.name");
    file->region = json_text_at(file->spec, "region");
    file->cloud = text_equal(json_text_at(file->spec, "provider"), CLOUD_EKS.name) ? &CLOUD_EKS : &CLOUD_GKE;
    file->catalog = json_incref(json_at(catalogs, file->cloud->name));
    file->groups = json_array();
    file->notes = problems_new();
    if (!json_at(file->spec, "teams"))
        json_put(file->spec, "teams", json_pack("[s]", "default"));

    g_autoptr(Problems) problems = problems_new();
    Review review = {file->cloud, file->catalog, WORDS("spec"), problems, file->notes};
    check_place(&review, file);
    if (to_remove)
        json_object_del(file->spec, "nodeGroups");
    else
        check_contents(&review, file->spec);
    resolve_groups(&review, file);
    if (!manifest_accept(file->document, problems, error))
        return NULL;
    file->variables = variables_of(file);
    return g_steal_pointer(&file);
}

void cluster_file_free(ClusterFile *file) {
    if (!file)
        return;
    manifest_free(file->document);
    json_decref(file->catalog);
    json_decref(file->groups);
    json_decref(file->variables);
    g_clear_pointer(&file->notes, g_ptr_array_unref);
    g_free(file);
}
