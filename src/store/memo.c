#include "store/memo.h"

#include "base/digest.h"
#include "base/files.h"
#include "store/settings.h"

typedef struct {
    uint64_t question;
    XXH128_hash_t fact;
} Entry;

struct Memo {
    char *path;
    GMappedFile *old; /* sorted entries */
    GMutex lock;
    GArray *new;
};

Memo *memo_open(const char *subject) {
    const char *cache = settings_variable("XDG_CACHE_HOME"), *home = settings_variable("HOME");
    g_autofree char *name = sha256_hex(subject, strlen(subject));
    char *path = cache  ? g_build_filename(cache, "mlt/memos", name, NULL)
                 : home ? g_build_filename(home, ".cache/mlt/memos", name, NULL)
                        : NULL;
    return g_memdup2(&(Memo){path, path ? g_mapped_file_new(path, false, NULL) : NULL,
                             .new = g_array_new(false, false, sizeof(Entry))},
                     sizeof(Memo));
}

static int by_question(const void *a, const void *b) {
    uint64_t first = ((const Entry *)a)->question, second = ((const Entry *)b)->question;
    return (first > second) - (first < second);
}

void memo_close(Memo *memo) {
    if (!memo)
        return;
    g_clear_pointer(&memo->old, g_mapped_file_unref);
    g_array_sort(memo->new, by_question);
    if (memo->path && memo->new->len)
        file_write(memo->path, memo->new->data, memo->new->len * sizeof(Entry), 0600, NULL);
    g_array_unref(memo->new);
    g_free(memo->path);
    g_free(memo);
}

static uint64_t question_of(const StoreFile *file) {
    return XXH3_64bits_withSeed(file->etag, file->etag ? strlen(file->etag) : 0,
                                XXH3_64bits(file->key, strlen(file->key)));
}

bool memo_recall(Memo *memo, const StoreFile *file, XXH128_hash_t *fact) {
    size_t count = memo->old && file->etag ? g_mapped_file_get_length(memo->old) / sizeof(Entry) : 0;
    const Entry *entry = count ? bsearch(&(Entry){question_of(file)}, g_mapped_file_get_contents(memo->old), count,
                                         sizeof(Entry), by_question)
                               : NULL;
    if (entry)
        *fact = entry->fact;
    return entry != NULL;
}

void memo_note(Memo *memo, const StoreFile *file, XXH128_hash_t fact) {
    Entry entry = {question_of(file), fact};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memo->lock);
    g_array_append_val(memo->new, entry);
}

static XXH128_hash_t fact_of(const char *etag) {
    /* Some stores quote an ETag in one reply and not in another. */
    etag += *etag == '"';
    return XXH3_128bits(etag, strcspn(etag, "\""));
}

bool memo_recall_etag(Memo *memo, const StoreFile *file, const char *etag) {
    XXH128_hash_t fact;
    return etag && memo_recall(memo, file, &fact) && XXH128_isEqual(fact, fact_of(etag));
}

void memo_note_etag(Memo *memo, const StoreFile *file, const char *etag) {
    if (etag)
        memo_note(memo, file, fact_of(etag));
}
