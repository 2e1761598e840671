#include "store/credentials.h"

#include "store/s3_xml.h"

#define REFRESH_AHEAD MINUTES(5)
#define RETRY_REFRESH_AFTER SECONDS(5)
/* Keys that never expire are looked up again all the same, since their file may have been rewritten. */
#define LOOK_AGAIN_AFTER MINUTES(5)

struct CredentialCache {
    CredentialSource source;
    GMutex lock;
    Credentials *current;
    Millis retry_at;
};

Credentials *credentials_new(const char *access_key, const char *secret_key, const char *token, Millis expires) {
    Millis now = clock_now();
    Credentials credentials = {g_strdup(access_key), g_strdup(secret_key), g_strdup(token), .expires = expires};
    credentials.refresh_at =
        expires == NEVER ? now + LOOK_AGAIN_AFTER : expires - MIN(REFRESH_AHEAD, (expires - now) / 2);
    for (char **field = (char *[]){credentials.access_key, credentials.secret_key, credentials.token},
              **end = field + 3;
         field < end; field++)
        if (*field)
            g_strdelimit(g_strstrip(*field), "\r\n", ' ');
    return g_atomic_rc_box_dup(sizeof credentials, &credentials);
}

static void credentials_clear(void *data) {
    Credentials *credentials = data;
    g_free(credentials->access_key);
    g_free(credentials->secret_key);
    g_free(credentials->token);
}

void credentials_unref(Credentials *credentials) {
    if (credentials)
        g_atomic_rc_box_release_full(credentials, credentials_clear);
}

CredentialCache *credential_cache_for(CredentialSource source, const CredentialQuery *query) {
    static GMutex lock;
    static GHashTable *caches;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!caches)
        caches = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *secret = json_dumps(query->secret, JSON_SORT_KEYS);
    g_autofree char *key = g_strdup_printf("%d %d %s", source == aws_credentials, query->may_ask_machine, secret);
    CredentialCache *cache = g_hash_table_lookup(caches, key);
    if (!cache)
        g_hash_table_insert(caches, g_steal_pointer(&key),
                            cache = g_memdup2(&(CredentialCache){source}, sizeof *cache));
    return cache;
}

Credentials *credential_cache_get(CredentialCache *cache, const CredentialQuery *query, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    Millis now = clock_now();
    if (cache->current && now < cache->current->expires && now < MAX(cache->current->refresh_at, cache->retry_at))
        return g_atomic_rc_box_acquire(cache->current);
    /* A source that is down for a moment does not stop transfers while the old credentials hold. */
    bool still_valid = cache->current && now < cache->current->expires;
    Credentials *fresh = cache->source(query, still_valid ? NULL : error);
    cache->retry_at = fresh ? 0 : now + RETRY_REFRESH_AFTER;
    if (fresh && (fresh->access_key || fresh->token || !still_valid)) {
        credentials_unref(cache->current);
        cache->current = fresh;
    } else if (fresh) {
        credentials_unref(fresh);
        cache->retry_at = now + RETRY_REFRESH_AFTER;
    }
    return fresh || still_valid ? g_atomic_rc_box_acquire(cache->current) : NULL;
}

void credential_cache_forget(CredentialCache *cache, const Credentials *refused) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    if (cache->current == refused)
        g_clear_pointer(&cache->current, credentials_unref);
}

GString *credentials_fetch(Lane *lane, const char *who, const HttpRequest *request, GError **error) {
    const HttpResponse *response = lane_fetch(lane, request, NULL, error);
    if (!response) {
        g_prefix_error(error, "cannot reach %s: ", who);
        return NULL;
    }
    const GString *body = response->body;
    if (response->status == 200)
        return g_string_new_len(body->str, (gssize)body->len);
    g_autoptr(json_t) xml = s3_xml_parse(body->str, body->len), json = json_parse(body->str, body->len, NULL);
    const char *why = json_text_or(json_array_get(json_at(xml, "Error"), 0), "Message",
                                   json_text_or(json, "error_description", "no details"));
    ErrorCode code = response->status == 404                      ? ERROR_NOT_FOUND
                     : http_status_is_transient(response->status) ? ERROR_TRANSIENT
                                                                  : ERROR_FAILED;
    FAIL(error, code, "%s gave no credentials: it answered %ld (%s)", who, response->status, why);
    return NULL;
}

char *credentials_form(const char *const pairs[][2], size_t count) {
    GString *form = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (!pairs[i][1])
            continue;
        g_string_append_printf(form, "%s%s=", form->len ? "&" : "", pairs[i][0]);
        g_string_append_uri_escaped(form, pairs[i][1], NULL, false);
    }
    return g_string_free(form, false);
}
