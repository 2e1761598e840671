#include "checkpoint/manifest.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "checkpoint/layout.h"

char *checkpoint_id(int64_t sequence, int attempt, const char *job_uid) {
    return g_strdup_printf("%06" PRId64 "_attempt%d_%s", sequence, attempt, job_uid);
}

bool checkpoint_id_is_valid(const char *id) {
    return id && text_matches(id, "^[0-9]{6,15}_attempt[0-9]+_[-0-9a-z]+$");
}

char *checkpoint_uri_split(const char *uri, char **place) {
    g_autofree char *id = g_path_get_basename(uri);
    if (!checkpoint_id_is_valid(id))
        return NULL;
    *place = g_strndup(uri, (size_t)(g_strrstr(uri, id) - uri));
    return g_steal_pointer(&id);
}

int64_t checkpoint_id_sequence(const char *id) {
    return g_ascii_strtoll(id, NULL, 10);
}

bool checkpoint_is_pruned(const char *id, const PruneRule *rule) {
    int64_t sequence = checkpoint_id_sequence(id);
    return !json_has_text(rule->keep, id) && sequence > rule->after && sequence < rule->before &&
           (!rule->job || text_equal(strrchr(id, '_') + 1, rule->job) || json_has_text(rule->also, id));
}

/* The deepest path that is, or holds, every path in the set. */
static char *common_path(const json_t *set) {
    g_auto(GStrv) paths = json_to_strv(set);
    char *common = g_strconcat(*paths ? *paths : "", "/", NULL);
    for (GStrv path = paths; *path; path++) {
        g_autofree char *other = g_strconcat(*path, "/", NULL);
        while (*common && !g_str_has_prefix(other, common))
            common[strlen(common) - 1] = '\0';
    }
    char *slash = strrchr(common, '/');
    *(slash ? slash : common) = '\0';
    return common;
}

/* What a script would want as "the checkpoint": the numbered folder, else last.*, else what this save wrote. */
/* Of several saves that became one checkpoint, such as model_50.ubj and model_100.ubj, leaves only the last. */
static void keep_last_of_series(json_t *set) {
    g_auto(GStrv) paths = json_to_strv(set);
    g_autofree char *shape = NULL;
    const char *last = *paths;
    for (GStrv path = paths; *path; path++) {
        g_autoptr(GString) letters = g_string_new(NULL);
        for (const char *at = *path; *at; at++)
            if (!g_ascii_isdigit(*at))
                g_string_append_c(letters, *at);
        /* Ranks count from 0. */
        bool is_a_part = text_matches(*path, "(?i)(rank|shard|node|worker|part|fold|of)[-_=.]?[0-9]|(^|\\D)0+(\\D|$)");
        if (is_a_part || (shape && !text_equal(shape, letters->str)))
            return;
        text_take(&shape, g_strdup(letters->str));
        last = strverscmp(*path, last) > 0 ? *path : last;
    }
    for (GStrv path = paths; *path; path++)
        if (*path != last)
            json_object_del(set, *path);
}

static char *resume_path(const json_t *node_files) {
    g_autoptr(json_t) folders = json_object(), last = json_object(), fresh = json_object(), others = json_object();
    int writers = 0;
    JSON_EACH (files, (json_t *)node_files) {
        size_t before = json_object_size(fresh);
        JSON_EACH (file, files) {
            const char *path = json_text_or(file, "path", "");
            g_autofree char *folder = layout_save_folder(path), *name = g_path_get_basename(path);
            if (folder)
                json_object_set_new(folders, folder, json_true());
            else if (g_str_has_prefix(name, "last.") || g_str_has_prefix(name, "latest."))
                json_object_set_new(last, path, json_true());
            if (!strstr(path, "best") && !text_equal(name, COMMIT_FILE))
                json_object_set_new(json_true_at(file, "fresh") ? fresh : others, path, json_true());
        }
        writers += json_object_size(fresh) > before;
    }
    /* Files from several nodes are the parts of one save. */
    if (writers == 1)
        keep_last_of_series(fresh);
    return common_path(json_object_size(folders) ? folders
                       : json_object_size(last)  ? last
                       : json_object_size(fresh) ? fresh
                                                 : others);
}

void checkpoint_manifest_fill(json_t *manifest, const json_t *node_files) {
    g_autoptr(json_t) first_hashes = json_object();
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autofree char *resume = resume_path(node_files);
    json_t *entries = json_array();
    for (size_t node = 0; node < json_array_size(node_files); node++) {
        JSON_EACH (file, json_array_get(node_files, node)) {
            const char *path = json_text_or(file, "path", ""), *hash = json_text_or(file, "hash", "");
            const char *first = json_string_value(json_object_get(first_hashes, path));
            if (text_equal(first, hash))
                continue;
            json_t *entry = json_copy(file);
            json_object_del(entry, "fresh");
            json_put(entry, "node", json_integer((json_int_t)node));
            if (first)
                json_put(entry, "key", json_format(".node-%zu/%s", node, path));
            else
                json_object_set_new(first_hashes, path, json_string(hash));
            json_array_append_new(entries, entry);
            g_string_append_printf(summary, "%s %s\n", hash, path);
        }
    }
    g_autofree char *digest = sha256_hex(summary->str, summary->len);
    json_put(manifest, "version", json_integer(CHECKPOINT_FORMAT));
    json_put(manifest, "digest", json_stringn(digest, 16));
    json_put(manifest, "resume", json_string(resume));
    json_put(manifest, "files", entries);
}

bool checkpoint_manifest_check(const json_t *manifest, GError **error) {
    int64_t version = json_int_or(manifest, "version", 0);
    if (version > CHECKPOINT_FORMAT)
        return FAIL(error, ERROR_INPUT, "it has format %" PRId64 ", from a newer mlt", version);
    const char *resume = json_text_at(manifest, "resume");
    bool sound = version == CHECKPOINT_FORMAT && checkpoint_id_is_valid(json_text_at(manifest, "id")) && resume &&
                 (!*resume || path_is_contained(resume)) && json_array_size(json_at(manifest, "files"));
    JSON_EACH (entry, json_at(manifest, "files")) {
        const char *path = json_text_or(entry, "path", ""), *hash = json_text_or(entry, "hash", "");
        sound = sound && path_is_contained(path) && path_is_contained(json_text_or(entry, "key", path)) &&
                strlen(hash) == 32 && strspn(hash, "0123456789abcdef") == 32 && json_int_or(entry, "size", -1) >= 0 &&
                json_int_or(entry, "node", -1) >= 0;
    }
    return sound || FAIL(error, ERROR_DAMAGED, "its manifest is damaged");
}

json_t *checkpoint_files_for(const json_t *manifest, int node) {
    json_t *files = json_object();
    JSON_EACH (entry, json_at(manifest, "files")) {
        const char *path = json_text_at(entry, "path");
        if (!json_object_get(files, path) || json_int_or(entry, "node", 0) == node)
            json_object_set(files, path, entry);
    }
    return files;
}

int checkpoint_file_owner(const json_t *entry, int nodes) {
    return (int)(json_int_or(entry, "node", 0) % nodes);
}

char *checkpoint_file_key(const char *id, const json_t *entry) {
    return g_strconcat(id, "/", json_text_or(entry, "key", json_text_at(entry, "path")), NULL);
}
