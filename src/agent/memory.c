#include "agent/memory.h"

#include "base/files.h"

/* The number after `label` at the start of a line, or the file's only number for an empty label. */
static int64_t number_in(const char *folder, const char *file, const char *label) {
    g_autofree char *path = g_build_filename(folder, file, NULL), *contents = file_read_value(path);
    g_autofree char *text = g_strconcat("\n", contents, NULL), *wanted = g_strconcat("\n", label, NULL);
    const char *line = strstr(text, wanted);
    return line ? g_ascii_strtoll(line + strlen(wanted), NULL, 10) : 0;
}

/* A container has its own cgroup mounted as the root, whatever path /proc names. */
static char *own_cgroup(const char *mount, const char *controller) {
    g_autofree char *list = file_read_value("/proc/self/cgroup");
    const char *entry = list ? strstr(list, controller) : NULL, *path = entry ? entry + strlen(controller) : "";
    g_autofree char *folder = g_strdup_printf("%s%.*s", mount, (int)strcspn(path, "\n"), path);
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&folder) : g_strdup(mount);
}

Memory memory_read(void) {
    bool v2 = g_file_test("/sys/fs/cgroup/cgroup.controllers", G_FILE_TEST_EXISTS);
    g_autofree char *cgroup =
        v2 ? own_cgroup("/sys/fs/cgroup", "0::") : own_cgroup("/sys/fs/cgroup/memory", ":memory:");
    Memory memory = {
        .limit = number_in(cgroup, v2 ? "memory.max" : "memory.limit_in_bytes", ""),
        .capacity = number_in("/proc", "meminfo", "MemTotal:") * 1024,
        .available = number_in("/proc", "meminfo", "MemAvailable:") * 1024,
        .oom_kills = number_in(cgroup, v2 ? "memory.events" : "memory.oom_control", "oom_kill "),
    };
    if (memory.limit >= memory.capacity)
        memory.limit = 0;
    if (memory.limit) {
        int64_t used = number_in(cgroup, "memory.stat", v2 ? "anon " : "total_rss ") +
                       number_in(cgroup, "memory.stat", v2 ? "shmem " : "total_shmem ");
        memory.capacity = memory.limit;
        memory.available = MIN(memory.available, memory.limit - used);
    }
    return memory;
}
