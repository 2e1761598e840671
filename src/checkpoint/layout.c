#include "checkpoint/layout.h"

#include <fnmatch.h>

#include "base/text.h"

static bool any_part_matches(const char *path, const char *pattern) {
    g_autofree char *bare = g_strndup(pattern, strlen(pattern) - g_str_has_suffix(pattern, "/"));
    for (const char *part = path; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
        if (fnmatch(bare, part, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

static bool matches_any(const char *path, const char *const *patterns) {
    while (*patterns && !any_part_matches(path, *patterns))
        patterns++;
    return *patterns != NULL;
}

FileRole layout_role(const char *path, const json_t *ignore) {
    JSON_EACH (pattern, (json_t *)ignore)
        if (any_part_matches(path, json_string_value(pattern)))
            return FILE_LOG;
    if (matches_any(path, WORDS("*.tmp", "*.tmp.*", "*.temp", "*.part", "*.partial", "*.lock", ".tmp*", "tmp-*",
                                "*-tmp", "*-tmp-*", "*_tmp", "*_temp", "*.tempstate*", "checkpoint.tmp*",
                                "workertemp_*", ".nfs*", ".mlt-partial-*")))
        return FILE_TEMPORARY;
    return matches_any(path, WORDS("*tfevents*", "wandb", "mlruns", "*.log", "log.txt", "hparams.yaml", "metrics.csv",
                                   "metrics.jsonl"))
               ? FILE_LOG
               : FILE_CHECKPOINT;
}

bool layout_is_draft(const char *path, const json_t *ignore) {
    return layout_role(path, ignore) == FILE_TEMPORARY && !matches_any(path, WORDS("*.lock", ".nfs*"));
}

/* A bare number is not enough: such folders are as often ranks or folds, which belong together. */
static bool names_a_save(const char *name, size_t length) {
    g_autofree char *part = g_strndup(name, length);
    return text_matches(part,
                        "(?i)^(?!.*best).*(checkpoint|ckpt|step|epoch|iter|iteration|save|update|round)s?[-_=.]?[0-9]");
}

char *layout_save_folder(const char *path) {
    for (const char *part = path, *slash; (slash = strchr(part, '/')); part = slash + 1)
        if (names_a_save(part, (size_t)(slash - part)))
            return g_strndup(path, (size_t)(slash - path));
    return NULL;
}

char *layout_unit(const char *path) {
    g_autofree char *folder = layout_save_folder(path);
    if (!folder)
        return g_strdup(LOOSE_UNIT);
    /* By number, so that actor/step-10 and critic/step-10, or step-10-rank0 and step-10-rank1, are one save. */
    g_autofree char *name = g_path_get_basename(folder);
    GString *unit = g_string_new(NULL);
    for (const char *at = name; *(at += strcspn(at, "0123456789")); at += strspn(at, "0123456789")) {
        g_autofree char *before = g_strndup(name, (size_t)(at - name));
        if (!text_matches(before, "(?i)(rank|shard|node|worker)[-_=.]?$"))
            g_string_append_printf(unit, "%s%.*s", unit->len ? "-" : "", (int)strspn(at, "0123456789"), at);
    }
    return g_string_free(unit, false);
}

static void add_need(json_t *needs, const char *beside, const char *name) {
    const char *slash = strrchr(beside, '/');
    g_autofree char *path = g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - beside) : 0, beside, name);
    json_object_set_new(needs, path, json_true());
}

static bool is_named(const char *path, const char *pattern) {
    const char *slash = strrchr(path, '/');
    return fnmatch(pattern, slash ? slash + 1 : path, 0) == 0;
}

void layout_add_needs(const char *path, int world_size, json_t *needs) {
    if (is_named(path, "*.distcp"))
        add_need(needs, path, ".metadata");
    g_autofree char *folder = layout_save_folder(path);
    /* Transformers' Trainer. Its final model, outside any numbered folder, has none of these markers.
     * The other ranks write their random states without waiting for rank 0 to begin. */
    bool of_the_trainer = is_named(path, "training_args.bin") || is_named(path, "trainer_state.json") ||
                          text_matches(path, "(^|/)checkpoint-[0-9]+/rng_state_[0-9]+\\.pth$");
    if (!folder || !of_the_trainer)
        return;
    add_need(needs, path, "trainer_state.json");
    for (int rank = 0; rank < world_size; rank++) {
        g_autofree char *name = world_size > 1 ? g_strdup_printf("rng_state_%d.pth", rank) : g_strdup("rng_state.pth");
        add_need(needs, path, name);
    }
}

bool layout_is_marker(const char *path) {
    return is_named(path, ".metadata") || is_named(path, "trainer_state.json") || is_named(path, "rng_state*.pth");
}

bool layout_shows_its_end(const char *path) {
    return text_matches(path, "\\.(pt|pth|ckpt|bin|npz|keras|json|ubj)$");
}

static bool holds(const char *bytes, size_t length, const char *text) {
    return memmem(bytes, length, text, strlen(text)) != NULL;
}

static bool ends_an_archive(const FileEnds *ends) {
    /* The last record ends with the length of its comment, and then that comment. */
    for (size_t comment = 0; comment + 22 <= ends->end_length; comment++) {
        const unsigned char *record = (const unsigned char *)ends->end + ends->end_length - comment - 22;
        if (memcmp(record, "PK\5\6", 4) == 0 && record[20] + record[21] * 256U == comment)
            return true;
    }
    return false;
}

/* As JSON or UBJSON, it is an object with the keys `learner` and `version`. */
static bool is_whole_xgboost_model(const FileEnds *ends) {
    size_t last = MIN(ends->end_length, 40);
    return ends->start[0] == '{' && holds(ends->start, 20, "learner") &&
           holds(ends->end + ends->end_length - last, last, "version") && ends->end[ends->end_length - 1] == '}';
}

FileForm layout_form(const char *path, const FileEnds *ends) {
    if (!ends->end_length)
        return layout_is_marker(path) ? FORM_CUT_SHORT : FORM_UNKNOWN;
    /* The Trainer indents, so only the last brace starts a line. */
    if (is_named(path, "trainer_state.json"))
        return holds(ends->start, 2, "{\n") && !holds(ends->end, ends->end_length, "\n}") ? FORM_CUT_SHORT
                                                                                          : FORM_UNKNOWN;
    if (!holds(ends->start, 4, "PK\3\4"))
        return is_whole_xgboost_model(ends) ? FORM_STANDALONE : FORM_UNKNOWN;
    if (!ends_an_archive(ends))
        return FORM_CUT_SHORT;
    return is_named(path, "*.keras") || holds(ends->start, sizeof ends->start, "pytorch-lightning_version")
               ? FORM_STANDALONE
               : FORM_WHOLE;
}
