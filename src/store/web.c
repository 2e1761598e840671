/* A web server as a read-only store. It cannot be listed, so its root is one file. */
#include <inttypes.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/text.h"
#include "store/backend.h"

typedef struct {
    Store *store;
    Lane *lane;
    const StoreFile *file;
    Sink *sink;
    bool ranged;
    const HttpResponse *response;
} Get;

static bool get_once(void *data, GError **error) {
    Get *get = data;
    const Store *store = get->store;
    const FileRange *range = &get->sink->range;
    g_autofree char *url = place_join(store->root, get->file->key);
    g_autofree char *bytes = get->ranged ? g_strdup_printf("Range: bytes=%" PRId64 "-%" PRId64, range->offset,
                                                           range->offset + range->length - 1)
                                         : NULL;
    g_autofree char *condition = store->authorization ? g_strconcat("Authorization: ", store->authorization, NULL)
                                 : get->file->etag    ? g_strconcat("If-Match: ", get->file->etag, NULL)
                                                      : NULL;
    /* Only agents ask for authorization, and they reach each other directly. */
    HttpRequest request = {.url = url,
                           .headers = bytes ? WORDS(bytes, condition) : WORDS(condition),
                           .follow_redirects = !store->authorization,
                           .route.proxy = store->authorization ? "" : NULL};
    if (!(get->response = lane_fetch(get->lane, &request, get->sink, error)))
        return false;
    long status = get->response->status;
    if (status == 412)
        return FAIL(error, ERROR_CONFLICT, "the file changed while it was being read");
    ErrorCode code = status == 404                      ? ERROR_NOT_FOUND
                     : http_status_is_transient(status) ? ERROR_TRANSIENT
                                                        : ERROR_FAILED;
    return status == (get->ranged ? 206 : 200) || FAIL(error, code, "the server answered %ld", status);
}

/* Asks for the first byte, since a signed URL allows no HEAD. Without ranges and a strong ETag the size stays unknown,
 * and the file is read in one piece, every time. */
static bool web_walk(Store *store, Lane *lane, const char *key, StoreVisitor visit, void *data, GError **error) {
    g_auto(Fd) scratch = memfd_create("first-byte", MFD_CLOEXEC);
    StoreFile file = {key, .size = -1};
    Get get = {store, lane, &file, &(Sink){{scratch, 0, 1}}, true};
    if (lane_retry(lane, get_once, &get, error)) {
        store->meter->done_bytes--;
        const char *range = http_header(get.response, "Content-Range"), *etag = http_header(get.response, "ETag");
        if (range && text_matches(range, "/[0-9]+$") && etag && *etag == '"')
            file = (StoreFile){key, etag, .size = g_ascii_strtoll(strrchr(range, '/') + 1, NULL, 10)};
    } else if (error_is(*error, ERROR_TRANSIENT) || error_is(*error, ERROR_NOT_FOUND)) {
        return false;
    }
    g_clear_error(error);
    visit(data, &file);
    return true;
}

static bool web_read(Store *store, Lane *lane, const StoreFile *file, Sink *sink, GError **error) {
    return lane_retry(lane, get_once,
                      &(Get){store, lane, file, sink, sink->range.length >= 0 && sink->range.length < file->size},
                      error);
}

const Backend WEB_BACKEND = {.walk = web_walk, .read = web_read, .reads_ranges = true};
