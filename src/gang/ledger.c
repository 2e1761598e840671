#include "gang/ledger.h"

#include "base/text.h"

json_t *ledger_entry(const json_t *manifest) {
    json_t *entry =
        json_pack("{s:s, s:I, s:I, s:b, s:b}", "id", json_text_at(manifest, "id"), "step",
                  (json_int_t)json_int_or(manifest, "step", -1), "time", (json_int_t)json_int_or(manifest, "time", 0),
                  "certain", json_true_at(manifest, "certain"), "safe", json_at(manifest, "store") != NULL);
    for (const char *const *key = WORDS("digest", "store"); *key; key++)
        if (json_string_length(json_at(manifest, *key)) <= 4096)
            json_put(entry, *key, json_text(json_text_at(manifest, *key)));
    return entry;
}

json_t *ledger_newest_safe(const json_t *ledger) {
    JSON_EACH (entry, (json_t *)ledger)
        if (json_true_at(entry, "safe"))
            return entry;
    return NULL;
}

json_t *ledger_trim(const json_t *ledger, int keep, const char *uploading) {
    /* An inferred checkpoint may be torn after all, so it never pushes out its predecessor. */
    int wanted = json_true_at(ledger_newest_safe(ledger), "certain") ? keep : MAX(keep, 2), safe = 0;
    json_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(ledger); i++) {
        json_t *entry = json_array_get(ledger, i);
        bool stays = json_true_at(entry, "safe") ? safe++ < wanted
                                                 : !safe && (i < 2 || text_equal(json_text_at(entry, "id"), uploading));
        if (stays)
            json_array_append(kept, entry);
    }
    return kept;
}

json_t *ledger_ids(const json_t *ledger) {
    return ledger_cached_ids(ledger, false);
}

json_t *ledger_cached_ids(const json_t *ledger, bool has_store) {
    json_t *ids = json_array();
    JSON_EACH (entry, (json_t *)ledger) {
        json_array_append(ids, json_at(entry, "id"));
        if (has_store && json_true_at(entry, "safe"))
            break;
    }
    return ids;
}
