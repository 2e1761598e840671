/* The down of lifecycle.h. */
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/changes.h"
#include "cluster/kubeconfig.h"
#include "cluster/leftovers.h"
#include "cluster/lifecycle.h"
#include "cluster/state.h"
#include "kube/client.h"

static json_t *ask_for_leftovers(const Workspace *workspace, GError **error) {
    g_autofree char *kubeconfig = access_private(workspace, error);
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(Kube) kube = kubeconfig ? kube_new(loop, &(KubeFlags){.kubeconfig = kubeconfig}, error) : NULL;
    g_autoptr(json_t) volumes = kube ? kube_list(kube, "/api/v1/persistentvolumes", error) : NULL;
    g_autoptr(json_t) services = volumes ? kube_list(kube, "/api/v1/services", error) : NULL;
    return services ? leftovers_of(volumes, services) : NULL;
}

/* A cluster that does not answer must still be removable. */
static json_t *find_leftovers(const Workspace *workspace) {
    if (!state_resource(workspace->state, workspace->file->cloud->cluster_type))
        return leftovers_of(NULL, NULL);
    g_autoptr(GError) failure = NULL;
    json_t *leftovers = ask_for_leftovers(workspace, &failure);
    if (leftovers)
        return leftovers;
    log_line("cannot ask the cluster for its volumes: %s", failure->message);
    return json_pack("{s:[s]}", "disks", "the disks of its volume claims, if it had any; the cluster did not say");
}

static void print_list(const char *heading, const json_t *items) {
    if (json_array_size(items))
        puts(heading);
    JSON_EACH (item, (json_t *)items) {
        g_autofree char *text = text_printable(json_string_value(item), 1000);
        printf("  %s\n", text);
    }
}

static bool agree(const Workspace *workspace, const json_t *plan, const json_t *leftovers,
                  const LifecycleOptions *options, GError **error) {
    const ClusterFile *file = workspace->file;
    g_autoptr(json_t) changes = changes_of(plan);
    g_autofree char *described = changes_describe(changes),
                    *question = g_strdup_printf("Remove the cluster %s in %s?", file->name, file->region);
    printf("%sThe bucket is deleted only if it is empty.\n", described);
    print_list("These are on the nodes' own disks, and will be lost:", json_at(leftovers, "lost"));
    print_list("These will stay:", json_at(leftovers, "disks"));
    if (json_array_size(json_at(leftovers, "balancers"))) {
        g_auto(GStrv) names = json_to_strv(json_at(leftovers, "balancers"));
        g_autofree char *list = g_strjoinv(", ", names);
        return FAIL(error, ERROR_FAILED,
                    "first delete the Services %s: their load balancers would stay, and keep the network from being "
                    "deleted. Nothing was removed",
                    list);
    }
    return !options->confirm || options->confirm(question, error);
}

/* The cloud itself refuses to delete a bucket that holds data, so no write can slip in between a look and the end. */
static bool only_bucket_is_left(const Workspace *workspace) {
    const Cloud *cloud = workspace->file->cloud;
    g_autoptr(json_t) left = state_addresses(workspace->state);
    const char *refusal = json_text_at(json_array_get(workspace->errors, 0), "summary");
    return json_array_size(left) == 1 && state_resource(workspace->state, cloud->bucket_type) &&
           text_contains_any(refusal, WORDS(cloud->bucket_in_use));
}

static bool destroy(Workspace *workspace, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (workspace_apply(workspace, &failure) || only_bucket_is_left(workspace))
        return true;
    g_autoptr(json_t) left = state_addresses(workspace->state);
    print_list("Not removed yet:", left);
    return FAIL(error, ERROR_FAILED, "%s\nRun `mlt cluster down` again to go on.", failure->message);
}

static json_t *report(const Workspace *workspace, const json_t *leftovers) {
    const ClusterFile *file = workspace->file;
    const json_t *bucket = state_resource(workspace->state, file->cloud->bucket_type);
    json_t *left = json_array();
    if (bucket)
        json_array_append_new(left, json_format("the bucket %s, which holds data. `up` would use it again, and `down` "
                                                "deletes it once it is empty",
                                                json_text_or(bucket, "id", "")));
    json_array_extend(left, json_at(leftovers, "disks"));
    printf("\nThe cluster %s is removed.\n", file->name);
    print_list("Left in the cloud, and still charged for:", left);
    return json_pack("{s:s, s:o}", "name", file->name, "left", left);
}

json_t *lifecycle_down(ClusterFile *file, const LifecycleOptions *options, GError **error) {
    g_autoptr(json_t) kubeconfig = kubeconfig_read(options->kubeconfig, error);
    g_autoptr(Workspace) workspace = kubeconfig ? workspace_open(file, options->state_folder, error) : NULL;
    if (!workspace)
        return NULL;
    if (!state_has_history(workspace->state)) {
        workspace_fail_lost(workspace, "so nothing was removed.", error);
        return NULL;
    }
    g_autoptr(json_t) plan = workspace_plan(workspace, true, error);
    g_autoptr(json_t) leftovers = plan ? find_leftovers(workspace) : NULL;
    if (!plan ||
        (!changes_are_none(plan) && !(agree(workspace, plan, leftovers, options, error) && destroy(workspace, error))))
        return NULL;
    g_autoptr(json_t) result = report(workspace, leftovers);
    return access_remove(file, options->kubeconfig, error) ? g_steal_pointer(&result) : NULL;
}
