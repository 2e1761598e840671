/* A web server as a read-only store. It cannot be listed, so its root is one file of unknown size. */
#include "base/text.h"
#include "store/backend.h"

static bool web_list(G_GNUC_UNUSED Store *store, G_GNUC_UNUSED Lane *lane, const char *key, StoreFiles *files,
                     G_GNUC_UNUSED GError **error) {
    store_files_add(files, key, NULL, -1);
    return true;
}

static bool judge_reply(G_GNUC_UNUSED void *data, const HttpResponse *response, GError **error) {
    long status = response->status;
    ErrorCode code = status == 404                      ? ERROR_NOT_FOUND
                     : http_status_is_transient(status) ? ERROR_TRANSIENT
                                                        : ERROR_FAILED;
    return status == 200 || FAIL(error, code, "the server answered %ld", status);
}

static bool web_read(Store *store, Lane *lane, const StoreFile *file, const FileRange *range, GError **error) {
    g_autofree char *url = place_join(store->root, file->key);
    g_autofree char *header = store->authorization ? g_strconcat("Authorization: ", store->authorization, NULL) : NULL;
    /* Only agents ask for authorization, and they reach each other directly. */
    HttpRequest request = {
        .url = url, .headers = WORDS(header), .follow_redirects = !header, .route.proxy = header ? "" : NULL};
    return lane_fetch(lane, &request, range, judge_reply, NULL, error);
}

const Backend WEB_BACKEND = {.list = web_list, .read = web_read};
