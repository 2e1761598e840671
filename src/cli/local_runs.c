#include "cli/local_runs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "gang/record.h"

#define RUN_FILE "run.json"
#define LOCK_FILE "lock"

enum { LARGEST_RUN = 16 * 1024 * 1024 };

static const char *folder_of(const json_t *run) {
    return json_text_at(run, "status.stateFolder");
}

bool job_is_local(const json_t *job) {
    return folder_of(job) && !json_at(job, "metadata.resourceVersion");
}

char *local_run_console(const json_t *run) {
    return g_strdup_printf("%s/console-%s.log", folder_of(run), json_text_at(run, "metadata.uid"));
}

static char *links_folder(void) {
    return g_build_filename(g_get_user_state_dir(), "mlt", "runs", NULL);
}

static char *link_to(const json_t *run) {
    g_autofree char *links = links_folder(), *name = sha256_hex(folder_of(run), strlen(folder_of(run)));
    return g_build_filename(links, name, NULL);
}

/* Unlike flock, this kind of lock can be looked at without taking it from a run that is just starting. */
int local_run_lock(const char *state_folder, GError **error) {
    g_autofree char *path = g_build_filename(state_folder, LOCK_FILE, NULL),
                    *ignore = g_build_filename(state_folder, ".gitignore", NULL);
    bool is_new = !g_file_test(state_folder, G_FILE_TEST_EXISTS);
    if (!folder_create(state_folder, error) || (is_new && !file_write(ignore, "*\n", 2, 0666, error)))
        return -1;
    g_auto(Fd) lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        FAIL_ERRNO(error, "cannot write %s", path);
    else if (fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0)
        FAIL(error, ERROR_FAILED, "another `mlt run` is using %s", state_folder);
    return *error ? -1 : g_steal_fd(&lock);
}

static bool is_locked(const char *state_folder) {
    g_autofree char *path = g_build_filename(state_folder, LOCK_FILE, NULL);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK};
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

json_t *local_run_in(const char *state_folder) {
    /* Asked first, since a run saves its last status before it lets go. */
    bool alive = is_locked(state_folder);
    g_autofree char *path = g_build_filename(state_folder, RUN_FILE, NULL);
    g_autoptr(GString) text = file_read(path, LARGEST_RUN, NULL);
    g_autoptr(json_t) run = text ? json_parse(text->str, text->len, NULL) : NULL;
    if (!text_equal(folder_of(run), state_folder) || !json_text_at(run, "metadata.name") ||
        !json_text_at(run, "metadata.uid"))
        return NULL;
    if (!alive && text_index(json_text_at(run, "status.phase"), PHASE_NAMES) < PHASE_SUSPENDED) {
        json_put(run, "status.phase", json_string(PHASE_NAMES[PHASE_FAILED]));
        json_put(run, "status.message", json_string("Failed: `mlt run` was killed. Run it again to go on."));
    }
    return g_steal_pointer(&run);
}

static int newest_first(const void *a, const void *b) {
    return g_strcmp0(json_text_at(*(json_t *const *)b, "metadata.creationTimestamp"),
                     json_text_at(*(json_t *const *)a, "metadata.creationTimestamp"));
}

json_t *local_runs_list(void) {
    g_autofree char *links = links_folder();
    g_autoptr(GDir) listing = g_dir_open(links, 0, NULL);
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *link = g_build_filename(links, name, NULL), *folder = g_file_read_link(link, NULL);
        json_t *run = folder ? local_run_in(folder) : NULL;
        if (run)
            g_ptr_array_add(runs, run);
        else if (access(link, F_OK) < 0 && errno == ENOENT)
            unlink(link);
    }
    g_ptr_array_sort(runs, newest_first);
    json_t *list = json_array();
    for (guint i = 0; i < runs->len; i++)
        json_array_append_new(list, runs->pdata[i]);
    return list;
}

json_t *local_runs_find(const char *name, GError **error) {
    g_autofree char *here = g_get_current_dir(), *folder = g_build_filename(here, STATE_FOLDERS, name, NULL);
    json_t *run = local_run_in(folder);
    g_autoptr(json_t) runs = run ? NULL : local_runs_list();
    for (const char *const *key = WORDS("metadata.name", "metadata.uid"); !run && *key; key++)
        run = json_incref(json_find(runs, *key, name));
    if (!run)
        FAIL(error, ERROR_NOT_FOUND, "there is no run \"%s\" on this machine", name);
    return run;
}

json_t *local_run_reload(const json_t *run) {
    g_autoptr(json_t) now = local_run_in(folder_of(run));
    return json_equal(json_at(now, "metadata.uid"), json_at(run, "metadata.uid")) ? g_steal_pointer(&now) : NULL;
}

bool local_run_forget(const json_t *run, GError **error) {
    g_autofree char *link = link_to(run);
    if (is_locked(folder_of(run)))
        return FAIL(error, ERROR_FAILED, "%s is still running; press Ctrl-C in its terminal first",
                    json_text_at(run, "metadata.name"));
    return unlink(link) == 0 || errno == ENOENT || FAIL_ERRNO(error, "cannot remove %s", link);
}

/* Not file_write, which waits for the disk: the gang's loop calls this while checkpoints are being written. */
bool local_run_save(const json_t *run, GError **error) {
    g_autofree char *path = g_build_filename(folder_of(run), RUN_FILE, NULL), *text = json_to_text(run);
    g_autofree char *partial = NULL;
    g_auto(Fd) fd = file_open_partial(path, &partial, error);
    bool saved = fd >= 0 && ((fd_write_all(fd, text, strlen(text)) && rename(partial, path) == 0) ||
                             FAIL_ERRNO(error, "cannot write %s", path));
    if (!saved && partial)
        unlink(partial);
    return saved;
}

bool local_run_enlist(const json_t *run, GError **error) {
    g_autofree char *link = link_to(run);
    return folder_create_parent(link, error) &&
           (symlink(folder_of(run), link) == 0 || errno == EEXIST || FAIL_ERRNO(error, "cannot create %s", link));
}
