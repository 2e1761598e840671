/* One request and its reply on a libcurl handle: what http.c and http_session.c share. */
#pragma once

#include <curl/curl.h>

#include "net/http.h"

typedef struct {
    CURL *easy;
    struct curl_slist *headers, *connect_to;
    FileRange file, unsent;
    const char *ca_file, *ca_pem; /* interned */
    char problem[CURL_ERROR_SIZE];
    bool (*on_body)(void *data, const char *bytes, size_t length);
    void *data;
    HttpResponse response;
} Exchange;

/* The Exchange must not move afterwards. */
void exchange_init(Exchange *exchange);
void exchange_clear(Exchange *exchange);

/* May be called again after exchange_finish. */
void exchange_prepare(Exchange *exchange, const HttpRequest *request, void *data);
const HttpResponse *exchange_finish(Exchange *exchange, CURLcode code);
