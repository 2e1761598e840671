#include "cluster/workspace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"
#include "cluster/module.h"
#include "cluster/orphans.h"
#include "cluster/state.h"
#include "cluster/tofu.h"

#define PLAN_FILE "plan.tfplan"
#define LOCK_FILE "mlt.lock"
/* After mlt is killed, its OpenTofu holds the state for as long as it needs to stop. */
#define WAIT_FOR_STATE "-lock-timeout=10m"

static char *path_in(const Workspace *workspace, const char *name) {
    return g_build_filename(workspace->folder, name, NULL);
}

static void remove_matching(const Workspace *workspace, const char *pattern) {
    g_autoptr(GDir) entries = g_dir_open(workspace->folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = path_in(workspace, name);
        if (text_matches(name, pattern))
            unlink(path);
    }
}

static bool lock_folder(Workspace *workspace, GError **error) {
    g_autofree char *path = path_in(workspace, LOCK_FILE), *unsaved = path_in(workspace, "errored.tfstate");
    g_autoptr(GDir) entries = g_dir_open(workspace->folder, 0, NULL);
    if (entries && g_dir_read_name(entries) && !g_file_test(path, G_FILE_TEST_EXISTS))
        return FAIL(error, ERROR_INPUT, "%s holds other files; give --state-dir a folder of its own",
                    workspace->folder);
    if (g_mkdir_with_parents(workspace->folder, 0700) < 0 || chmod(workspace->folder, 0700) < 0 ||
        (workspace->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return FAIL_ERRNO(error, "cannot use %s", workspace->folder);
    if (flock(workspace->lock, LOCK_EX | LOCK_NB) < 0)
        return FAIL(error, ERROR_FAILED, "another `mlt cluster` is at work in %s", workspace->folder);
    return !g_file_test(unsaved, G_FILE_TEST_EXISTS) ||
           FAIL(error, ERROR_FAILED,
                "an earlier run could not save its state to the backend, and left it in %s. Send it with `tofu "
                "-chdir=%s state push errored.tfstate`, then delete that file",
                unsaved, workspace->folder);
}

/* The variables come later, once the state is known to be this cluster's. */
static bool set_up_module(const Workspace *workspace, GError **error) {
    g_autoptr(json_t) files = module_files(workspace->file);
    json_object_del(files, VARIABLES_FILE);
    g_autofree char *path = path_in(workspace, "provider.tf"), *earlier = NULL;
    if (g_file_get_contents(path, &earlier, NULL, NULL) &&
        !text_equal(earlier, json_string_value(json_object_get(files, "provider.tf"))))
        remove_matching(workspace, "^\\.terraform\\.lock\\.hcl$"); /* it pins another mlt's provider */
    remove_matching(workspace, "(?<!override)\\.tf(\\.json)?$");
    if (!module_write(files, workspace->folder, error))
        return false;
    g_autoptr(GString) output = tofu_output(workspace->folder, WORDS("init", "-input=false", "-no-color"), NULL);
    return output || FAIL(error, ERROR_FAILED,
                          "`tofu init` failed. If spec.backend has changed, move the state with `tofu -chdir=%s init "
                          "-migrate-state`",
                          workspace->folder);
}

static bool read_state(Workspace *workspace, GError **error) {
    g_autoptr(GString) text = tofu_output(workspace->folder, WORDS("state", "pull", "-no-color"), error);
    if (!text)
        return false;
    bool is_empty = !*g_strchomp(text->str);
    json_take(&workspace->state, is_empty ? NULL : json_parse(text->str, strlen(text->str), error));
    return is_empty || workspace->state;
}

static bool write_variables(Workspace *workspace, GError **error) {
    g_autoptr(GError) foreign = NULL;
    if (!state_adopt(workspace->state, workspace->file, &foreign))
        return FAIL(error, ERROR_INPUT,
                    "the state in %s does not fit %s: %s. A cluster cannot move; give a new one another name or state",
                    workspace->state_place, workspace->file->document->file, foreign->message);
    g_autoptr(json_t) files = module_files(workspace->file);
    return module_write(files, workspace->folder, error);
}

Workspace *workspace_open(ClusterFile *file, const char *folder, GError **error) {
    g_autoptr(Workspace) workspace = g_new(Workspace, 1);
    *workspace = (Workspace){file, .lock = -1, .errors = json_array()};
    g_autofree char *usual =
        g_strdup_printf("%s/mlt/clusters/%s-%s", g_get_user_state_dir(), file->cloud->name, file->name);
    workspace->folder = g_canonicalize_filename(folder ? folder : usual, NULL);
    const char *backend = json_object_iter_key(json_object_iter(json_at(file->spec, "backend")));
    workspace->state_place = backend ? g_strdup_printf("the %s backend", backend) : g_strdup(workspace->folder);
    return cloud_require_program("tofu", error) && lock_folder(workspace, error) && set_up_module(workspace, error) &&
                   read_state(workspace, error) && write_variables(workspace, error)
               ? g_steal_pointer(&workspace)
               : NULL;
}

void workspace_close(Workspace *workspace) {
    if (!workspace)
        return;
    fd_close(&workspace->lock);
    g_free(workspace->folder);
    g_free(workspace->state_place);
    json_decref(workspace->state);
    json_decref(workspace->errors);
    g_free(workspace);
}

bool workspace_fail_lost(const Workspace *workspace, const char *evidence, GError **error) {
    return FAIL(error, ERROR_FAILED,
                "the state in %s has no record of the cluster %s, %s\n"
                "If the cluster was made on another machine, or its state was moved, use that state with --state-dir "
                "or spec.backend. If the state is lost, the cluster's resources go on costing until you import or "
                "delete them; docs/cloud.md says how, under \"State\".",
                workspace->state_place, workspace->file->name, evidence);
}

json_t *workspace_plan(Workspace *workspace, bool destroy, GError **error) {
    g_autoptr(json_t) errors = json_array();
    if (!tofu_run(
            workspace->folder,
            WORDS("plan", "-json", "-input=false", WAIT_FOR_STATE, "-out", PLAN_FILE, destroy ? "-destroy" : NULL),
            errors, error))
        return NULL;
    g_autoptr(GString) text = tofu_output(workspace->folder, WORDS("show", "-json", PLAN_FILE), error);
    g_autoptr(json_t) plan = text ? json_parse(text->str, text->len, error) : NULL;
    const ClusterFile *file = workspace->file;
    bool may_be_ours = orphans_are_possible(workspace->state, file->cloud);
    if (!state_misses_cluster(plan, file->cloud) || (may_be_ours && !destroy))
        return orphans_check(plan, file->name, error) ? g_steal_pointer(&plan) : NULL;
    if (may_be_ours)
        FAIL(error, ERROR_FAILED, "an interrupted `up` made the cluster without recording it; run `up` again first");
    else
        workspace_fail_lost(workspace, "but the cloud has one of that name. Nothing was changed.", error);
    return NULL;
}

bool workspace_import(const Workspace *workspace, const json_t *imports, GError **error) {
    g_autoptr(json_t) blocks = json_pack("{s:O}", "import", imports);
    g_autofree char *path = path_in(workspace, "imports.tf.json"), *text = json_to_text(blocks);
    return file_write(path, text, strlen(text), 0666, error);
}

bool workspace_apply(Workspace *workspace, GError **error) {
    json_array_clear(workspace->errors);
    bool applied = tofu_run(workspace->folder, WORDS("apply", "-json", "-input=false", WAIT_FOR_STATE, PLAN_FILE),
                            workspace->errors, error);
    return read_state(workspace, applied ? error : NULL) && applied;
}
