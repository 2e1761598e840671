#include "spec/place.h"

#include "base/files.h"
#include "base/text.h"

void place_clear(Place *place) {
    g_clear_pointer(&place->host, g_free);
    g_clear_pointer(&place->path, g_free);
}

bool place_parse(const char *text, Place *place, GError **error) {
    static const char *const SCHEMES[] = {"s3", "gs", "https", "http", "pvc", "configmap", NULL};
    static const PlaceKind KINDS[] = {PLACE_S3, PLACE_GOOGLE, PLACE_WEB, PLACE_WEB, PLACE_CLAIM, PLACE_CONFIG_MAP};
    const char *separator = strstr(text, "://");
    if (!separator) {
        if (text_matches(text, "^(s3|gs|https?|pvc)(:|//)"))
            return FAIL(error, ERROR_INPUT, "\"%s\" needs :// after its scheme", text);
        *place = (Place){.kind = PLACE_LOCAL, .path = g_strdup(text)};
        return true;
    }
    g_autofree char *scheme = g_ascii_strdown(text, separator - text);
    int index = text_index(scheme, SCHEMES);
    if (index < 0)
        return FAIL(error, ERROR_INPUT, "%s:// is not supported; use s3://, gs://, https://, pvc:// or a local path",
                    scheme);

    const char *host = separator + 3, *path = host + strcspn(host, "/");
    size_t length = strlen(path += *path == '/');
    while (length && path[length - 1] == '/')
        length--;
    *place = (Place){KINDS[index], g_strndup(host, strcspn(host, "/")), g_strndup(path, length)};
    if (place->kind == PLACE_WEB)
        return g_uri_is_valid(text, G_URI_FLAGS_PARSE_RELAXED, NULL) && *place->host
                   ? true
                   : FAIL(error, ERROR_INPUT, "\"%s\" is not a valid URL", text);
    if (!text_matches(place->host, place_is_bucket(place->kind) ? "^[A-Za-z0-9][-A-Za-z0-9._]*$"
                                                                : "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))
        return FAIL(error, ERROR_INPUT, "\"%s\" is not a %s name", place->host,
                    place_is_bucket(place->kind) ? "bucket" : "Kubernetes");
    if (*place->path && !path_is_contained(place->path))
        return FAIL(error, ERROR_INPUT, "the path in \"%s\" cannot have an empty, . or .. part", text);
    return true;
}

PlaceKind place_kind(const char *text) {
    g_auto(Place) place = {0};
    place_parse(text, &place, NULL);
    return place.kind;
}

bool place_is_bucket(PlaceKind kind) {
    return kind == PLACE_S3 || kind == PLACE_GOOGLE;
}

char *place_join(const char *place, const char *below) {
    return g_strconcat(place, !*below || g_str_has_suffix(place, "/") ? "" : "/", below, NULL);
}
