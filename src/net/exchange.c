#include "net/exchange.h"

#include <unistd.h>

#include "base/text.h"
#include "net/tls.h"

enum { LARGEST_BODY = 512 * 1024 * 1024, LARGEST_HEADERS = 256 * 1024, CONNECT_SECONDS = 10, KEEPALIVE_SECONDS = 10 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static const char *default_ca_file;

void http_init(const char *ca_file) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    default_ca_file = ca_file ? ca_file : curl_version_info(CURLVERSION_NOW)->cainfo;
}

static size_t receive_header(char *line, G_GNUC_UNUSED size_t one, size_t length, void *data) {
    HttpResponse *response = &((Exchange *)data)->response;
    const char *colon = memchr(line, ':', length), *space = memchr(line, ' ', length), *end = line + length;
    if (length > 5 && memcmp(line, "HTTP/", 5) == 0 && space) {
        response->status = strtol(space, NULL, 10);
        g_string_truncate(response->headers, 0);
    } else if (colon && !memchr(line, '\0', length)) {
        const char *value = colon + 1;
        while (value < end && g_ascii_isspace(end[-1]))
            end--;
        while (value < end && *value == ' ')
            value++;
        g_string_append_len(response->headers, line, colon + 1 - line);
        g_string_append_c(g_string_append_len(response->headers, value, end - value), '\0');
    }
    return response->headers->len <= LARGEST_HEADERS ? length : 0;
}

static const char *find_header(const HttpResponse *response, const char *from, const char *name) {
    size_t length = strlen(name);
    for (const char *at = from; at < response->headers->str + response->headers->len; at += strlen(at) + 1)
        if (g_ascii_strncasecmp(at, name, length) == 0 && at[length] == ':')
            return at + length + 1;
    return NULL;
}

const char *http_header(const HttpResponse *response, const char *name) {
    return find_header(response, response->headers->str, name);
}

char *http_header_values(const HttpResponse *response, const char *name) {
    char *values = NULL;
    for (const char *value = http_header(response, name); value;
         value = find_header(response, value + strlen(value) + 1, name))
        text_take(&values, values ? g_strconcat(values, ",", value, NULL) : g_strdup(value));
    return values;
}

bool http_status_is_transient(long status) {
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

static size_t receive(char *bytes, G_GNUC_UNUSED size_t one, size_t length, void *data) {
    Exchange *exchange = data;
    if (exchange->on_body && exchange->response.status / 100 == 2)
        return exchange->on_body(exchange->data, bytes, length) ? length : 0;
    return g_string_append_len(exchange->response.body, bytes, (gssize)length)->len <= LARGEST_BODY ? length : 0;
}

static size_t send_from_file(char *bytes, G_GNUC_UNUSED size_t one, size_t room, void *data) {
    FileRange *unsent = &((Exchange *)data)->unsent;
    ssize_t length = unsent->length ? pread(unsent->fd, bytes, MIN(room, (size_t)unsent->length), unsent->offset) : 0;
    if (length < 0 || (length == 0 && unsent->length > 0))
        return CURL_READFUNC_ABORT;
    unsent->offset += length;
    unsent->length -= length;
    return (size_t)length;
}

/* When a kept connection turns out to be closed, libcurl starts the request again on a new one. */
static int rewind_file(void *data, curl_off_t offset, G_GNUC_UNUSED int origin) {
    Exchange *exchange = data;
    exchange->unsent = (FileRange){exchange->file.fd, exchange->file.offset + offset, exchange->file.length - offset};
    return CURL_SEEKFUNC_OK;
}

static CURLcode trust(G_GNUC_UNUSED CURL *easy, void *context, void *data) {
    const Exchange *exchange = data;
    return tls_trust(context, exchange->ca_file, exchange->ca_pem) ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

void exchange_init(Exchange *exchange) {
    CURL *easy = curl_easy_init();
    *exchange = (Exchange){easy, .response = {.body = g_string_new(NULL), .headers = g_string_new(NULL)}};
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->problem);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, send_from_file);
    curl_easy_setopt(easy, CURLOPT_READDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, rewind_file);
    curl_easy_setopt(easy, CURLOPT_SEEKDATA, exchange);
    /* libcurl would parse the CA file again for every handle, which takes longer than most requests. */
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, trust);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, exchange);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, default_ca_file);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "mlt/" MLT_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* One request to a connection: a stalled one then holds up no other. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS / 2);
}

static void forget_request(Exchange *exchange) {
    g_clear_pointer(&exchange->headers, curl_slist_free_all);
    g_clear_pointer(&exchange->connect_to, curl_slist_free_all);
    g_clear_error(&exchange->response.error);
    g_string_truncate(exchange->response.body, 0);
    g_string_truncate(exchange->response.headers, 0);
    exchange->response.status = 0;
}

void exchange_clear(Exchange *exchange) {
    curl_easy_cleanup(exchange->easy);
    forget_request(exchange);
    g_string_free(exchange->response.body, true);
    g_string_free(exchange->response.headers, true);
}

static void set_pem(CURL *easy, CURLoption option, const char *pem) {
    curl_easy_setopt(easy, option, pem ? &((struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}) : NULL);
}

/* libcurl verifies the URL's host, so the URL gets the name and the connection is sent to the real host. */
static void set_server_name(Exchange *exchange, const char *url, const char *name) {
    g_autoptr(CURLU) parts = curl_url();
    g_autofree char *host = NULL, *renamed = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) || curl_url_get(parts, CURLUPART_HOST, &host, 0) ||
        curl_url_set(parts, CURLUPART_HOST, name, 0) || curl_url_get(parts, CURLUPART_URL, &renamed, 0))
        return;
    g_autofree char *rule = g_strdup_printf("::%s:", host);
    exchange->connect_to = curl_slist_append(NULL, rule);
    curl_easy_setopt(exchange->easy, CURLOPT_URL, renamed);
}

static void set_route(Exchange *exchange, const char *url, const HttpRoute *route) {
    CURL *easy = exchange->easy;
    exchange->ca_file = g_intern_string(route->ca_file ? route->ca_file : default_ca_file);
    exchange->ca_pem = g_intern_string(route->ca_pem);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, route->certificate_pem);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, route->key_pem);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, route->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, route->insecure ? 0L : 2L);
    curl_easy_setopt(easy, CURLOPT_PROXY, route->unix_socket ? "" : route->proxy);
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, route->unix_socket);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    if (route->server_name)
        set_server_name(exchange, url, route->server_name);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, exchange->connect_to);
}

static void set_message(Exchange *exchange, const HttpRequest *request) {
    CURL *easy = exchange->easy;
    exchange->headers = curl_slist_append(NULL, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++)
        exchange->headers = curl_slist_append(exchange->headers, *header);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    if (text_equal(request->method, "HEAD"))
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    if (request->body_file) {
        exchange->file = exchange->unsent = *request->body_file;
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)exchange->file.length);
    }
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
    }
}

void exchange_prepare(Exchange *exchange, const HttpRequest *request, void *data) {
    forget_request(exchange);
    exchange->on_body = request->on_body;
    exchange->data = data;
    curl_easy_setopt(exchange->easy, CURLOPT_FOLLOWLOCATION, (long)request->follow_redirects);
    curl_easy_setopt(exchange->easy, CURLOPT_LOW_SPEED_LIMIT, request->stall_timeout ? 1L : 0L);
    curl_easy_setopt(exchange->easy, CURLOPT_LOW_SPEED_TIME, (long)(request->stall_timeout / 1000));
    curl_easy_setopt(exchange->easy, CURLOPT_TIMEOUT_MS, (long)request->time_limit);
    set_route(exchange, request->url, &request->route);
    set_message(exchange, request);
}

static bool is_lasting(CURLcode code) {
    return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
           code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
           code == CURLE_WRITE_ERROR || code == CURLE_TOO_MANY_REDIRECTS || code == CURLE_BAD_FUNCTION_ARGUMENT;
}

const HttpResponse *exchange_finish(Exchange *exchange, CURLcode code) {
    if (code == CURLE_SSL_CACERT_BADFILE)
        FAIL(&exchange->response.error, ERROR_FAILED, "there are no certificates to trust in %s",
             exchange->ca_pem ? "the given CA" : exchange->ca_file);
    else if (code != CURLE_OK)
        FAIL(&exchange->response.error, is_lasting(code) ? ERROR_FAILED : ERROR_TRANSIENT, "%s",
             *exchange->problem ? exchange->problem : curl_easy_strerror(code));
    return &exchange->response;
}
