#include "base/processes.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

enum { PF_EXITING = 4, LONGEST_OUTPUT = 256 * 1024 * 1024 };

static bool read_info(const char *pid, ProcessInfo *info) {
    g_autofree char *path = g_strconcat("/proc/", pid, "/stat", NULL);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[512] = "";
    const char *name_end = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    if (!name_end)
        return false;
    /* The numbers after the state, by proc(5). */
    enum { PARENT, GROUP, FLAGS = 5, USER_TIME = 10, SYSTEM_TIME, COUNT };
    long long numbers[COUNT];
    char *at = (char *)name_end + 3;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = strtoll(at, &at, 10);
    *info =
        (ProcessInfo){(pid_t)strtol(pid, NULL, 10), (pid_t)numbers[PARENT],
                      (pid_t)numbers[GROUP],        name_end[2],
                      numbers[FLAGS] & PF_EXITING,  (unsigned long long)(numbers[USER_TIME] + numbers[SYSTEM_TIME])};
    return true;
}

GArray *process_descendants(GHashTable *spared) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(ProcessInfo));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    ProcessInfo info;
    for (const char *name; proc && (name = g_dir_read_name(proc));)
        if (g_ascii_isdigit(*name) && read_info(name, &info))
            g_array_append_val(all, info);

    GArray *found = g_array_new(false, false, sizeof(ProcessInfo));
    for (guint next = 0; next <= found->len; next++) {
        pid_t parent = next ? g_array_index(found, ProcessInfo, next - 1).pid : getpid();
        for (guint i = 0; i < all->len; i++) {
            info = g_array_index(all, ProcessInfo, i);
            if (info.parent == parent && !(spared && g_hash_table_contains(spared, GINT_TO_POINTER(info.pid))))
                g_array_append_val(found, info);
        }
    }
    return found;
}

guint process_kill_descendants(GHashTable *spared) {
    g_autoptr(GArray) found = process_descendants(spared);
    for (guint i = 0; i < found->len; i++)
        kill(g_array_index(found, ProcessInfo, i).pid, SIGKILL);
    return found->len;
}

void process_add_written_files(pid_t pid, const char *folder, GHashTable *paths) {
    g_autofree char *descriptors = g_strdup_printf("/proc/%d/fd", pid), *prefix = g_strconcat(folder, "/", NULL);
    g_autoptr(GDir) entries = g_dir_open(descriptors, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *link = g_build_filename(descriptors, name, NULL), *target = g_file_read_link(link, NULL);
        struct stat status;
        /* The link's own mode is the mode that the file was opened with. */
        if (target && g_str_has_prefix(target, prefix) && lstat(link, &status) == 0 && (status.st_mode & S_IWUSR))
            g_hash_table_add(paths, g_strdup(target + strlen(prefix)));
    }
}

bool process_catches(pid_t pid, int signal) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *status = file_read_value(path);
    const char *mask = status ? strstr(status, "SigCgt:") : NULL;
    return mask && (g_ascii_strtoull(mask + strlen("SigCgt:"), NULL, 16) >> (signal - 1) & 1);
}

GString *process_output(const ProcessPlan *plan, GError **error) {
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES |
                        (plan->interactive ? G_SPAWN_CHILD_INHERITS_STDIN : 0) |
                        (plan->quiet ? G_SPAWN_STDERR_TO_DEV_NULL : 0);
    GPid pid = 0;
    g_auto(Fd) output = -1;
    if (!g_spawn_async_with_pipes(plan->folder, (GStrv)plan->command, (GStrv)plan->environment, flags, NULL, NULL, &pid,
                                  NULL, &output, NULL, error))
        return NULL;
    g_autoptr(GString) text = fd_read(output, plan->command[0], LONGEST_OUTPUT, error);
    fd_close(&output);
    /* An agent reaps every child itself, and then the output alone has to tell. */
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return text && g_spawn_check_wait_status(status, error) ? g_steal_pointer(&text) : NULL;
}
