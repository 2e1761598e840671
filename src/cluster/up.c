/* The plan and up of lifecycle.h. */
#include <stdio.h>

#include "base/text.h"
#include "cluster/access.h"
#include "cluster/capacity.h"
#include "cluster/changes.h"
#include "cluster/image.h"
#include "cluster/kubeconfig.h"
#include "cluster/lifecycle.h"
#include "cluster/orphans.h"
#include "cluster/state.h"
#include "setup/helm.h"
#include "setup/install.h"

#define GO_ON "What is done is saved. Run `mlt cluster up` again to go on, or `mlt cluster down` to remove it."

static Workspace *open_known(ClusterFile *file, const LifecycleOptions *options, GError **error) {
    g_autoptr(json_t) kubeconfig = kubeconfig_read(options->kubeconfig, error);
    g_autoptr(Workspace) workspace = kubeconfig ? workspace_open(file, options->state_folder, error) : NULL;
    g_autofree char *context = access_context_name(file);
    if (!workspace || state_has_history(workspace->state) ||
        !json_find(json_at(kubeconfig, "contexts"), "name", context))
        return g_steal_pointer(&workspace);
    g_autofree char *evidence =
        g_strdup_printf("but %s has its context. Nothing was changed. If the cluster is gone, run `kubectl config "
                        "delete-context %s`.",
                        options->kubeconfig, context);
    workspace_fail_lost(workspace, evidence, error);
    return NULL;
}

/* Prints the plan, and returns it in short. */
static json_t *present(const Workspace *workspace, const json_t *plan) {
    const ClusterFile *file = workspace->file;
    json_t *summary = capacity_of(file);
    json_put(summary, "changes", changes_of(plan));
    g_autofree char *changes = changes_describe(json_at(summary, "changes")),
                    *capacity = capacity_describe(file, summary);
    const char *account = json_text_at(plan, "planned_values.outputs.account.value");
    printf("The cluster %s, on %s in %s, in %s:\n%s\n%s", file->name, file->cloud->name, file->region,
           account ? account : json_text_or(file->spec, "project", ""), changes, capacity);
    if (!state_has_history(workspace->state))
        printf("This is a new cluster: %s has no state of it yet.\n", workspace->state_place);
    return summary;
}

json_t *lifecycle_plan(ClusterFile *file, const LifecycleOptions *options, GError **error) {
    g_autoptr(Workspace) workspace = open_known(file, options, error);
    g_autoptr(json_t) plan = workspace ? workspace_plan(workspace, false, error) : NULL;
    return plan ? present(workspace, plan) : NULL;
}

/* All that the last steps need is checked before the first, which takes a quarter of an hour. */
static bool check_tools(const ClusterFile *file, char **archive, GError **error) {
    if (!cloud_require_program("tofu", error) || !cloud_require_program(file->cloud->sign_in_program, error))
        return false;
    if ((file->cloud == &CLOUD_EKS || json_array_size(json_at(file->spec, "addons"))) && !helm_check(error))
        return false;
    if (json_at(file->spec, "image"))
        return true;
    *archive = image_find_archive(error);
    return *archive && cloud_require_program("skopeo", error) &&
           cloud_require_program(file->cloud->registry_program, error);
}

static bool explain(const Workspace *workspace, const GError *failure, GError **error) {
    if (!orphans_name_is_taken(failure->message))
        return FAIL(error, ERROR_FAILED, "%s\n" GO_ON, failure->message);
    if (orphans_are_possible(workspace->state, workspace->file->cloud))
        return FAIL(error, ERROR_FAILED,
                    "%s\nIf an interrupted run made what exists already, delete it or record it with `tofu -chdir=%s "
                    "import ADDRESS ID`. Then run `mlt cluster up` again.",
                    failure->message, workspace->folder);
    workspace_fail_lost(workspace, "but the cloud has resources of the same names.", error);
    g_prefix_error(error, "%s\n", failure->message);
    return false;
}

/* Plans, asks and applies, and does so again for as long as that turns up orphans. */
static bool create(Workspace *workspace, const LifecycleOptions *options, GError **error) {
    g_autoptr(json_t) imports = json_array();
    do {
        g_autoptr(json_t) plan = workspace_plan(workspace, false, error),
                          summary = plan ? present(workspace, plan) : NULL;
        if (!plan || (json_array_size(json_at(summary, "changes")) && options->confirm &&
                      !options->confirm("Make these changes? The cloud charges for what they create.", error)))
            return false;
        g_autoptr(GError) failure = NULL;
        if (changes_are_none(plan) || workspace_apply(workspace, &failure))
            return true;
        if (error_is(failure, ERROR_TRANSIENT) || !orphans_are_possible(workspace->state, workspace->file->cloud) ||
            !orphans_find(plan, workspace->errors, imports))
            return explain(workspace, failure, error);
        puts("\nSome resources exist already, as after an interruption. Planning again, to take them over.");
    } while (workspace_import(workspace, imports, error));
    return false;
}

static char *install(const Workspace *workspace, const LifecycleOptions *options, const char *archive, GError **error) {
    const json_t *spec = workspace->file->spec, *registry = state_output(workspace->state, "registry");
    if (archive)
        printf("Copying mlt's image to %s\n", json_text_at(registry, "repository"));
    fflush(stdout);
    g_autofree char *image =
        archive ? image_push(archive, registry, workspace->folder, error) : g_strdup(json_text_at(spec, "image"));
    g_autofree char *kubeconfig = image ? access_private(workspace, error) : NULL;
    if (!kubeconfig)
        return NULL;
    g_autoptr(json_t) request =
        json_pack("{s:s, s:O, s:O, s:O, s:o*, s:s}", "image", image, "teams", json_at(spec, "teams"), "store",
                  state_output(workspace->state, "store"), "addons", state_output(workspace->state, "addons"),
                  "versions", json_text(options->versions), "timeout", options->timeout);
    return setup_install(request, &(KubeFlags){.kubeconfig = kubeconfig}, error) ? g_steal_pointer(&image) : NULL;
}

static json_t *report(const Workspace *workspace, const LifecycleOptions *options, const char *image) {
    g_autofree char *context = access_context_name(workspace->file);
    json_t *result = json_object(), *value;
    for (const char *const *output = WORDS("name", "endpoint", "subnets", "store"); *output; output++)
        json_object_set(result, *output, state_output(workspace->state, *output));
    json_object_update_new(result, json_pack("{s:s, s:o, s:s, s:o}", "image", image, "kubeconfig",
                                             json_text(options->kubeconfig), "context", context, "state",
                                             json_text(workspace->state_place)));
    puts("\nThe cluster is ready for `mlt submit`, and is the kubeconfig's current context.");
    const char *key;
    json_object_foreach (result, key, value) {
        g_auto(GStrv) items = json_to_strv(value);
        g_autofree char *list = g_strjoinv(", ", items);
        printf("  %-12s%s\n", key, json_is_string(value) ? json_string_value(value) : list);
    }
    puts("Keep the state: without it mlt can neither change nor remove the cluster.");
    return result;
}

json_t *lifecycle_up(ClusterFile *file, const LifecycleOptions *options, GError **error) {
    g_autofree char *archive = NULL;
    g_autoptr(Workspace) workspace = check_tools(file, &archive, error) ? open_known(file, options, error) : NULL;
    if (!workspace || !create(workspace, options, error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autofree char *image =
        access_add(workspace, options->kubeconfig, &failure) ? install(workspace, options, archive, &failure) : NULL;
    if (!image)
        FAIL(error, ERROR_FAILED, "%s\nThe cluster exists, but is not ready. " GO_ON,
             failure ? failure->message : "the installation failed");
    return image ? report(workspace, options, image) : NULL;
}
