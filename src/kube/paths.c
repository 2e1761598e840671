/* The path-building half of client.h. */
#include "base/text.h"
#include "kube/client.h"

static void append_segment(GString *path, const char *prefix, const char *segment) {
    if (!segment)
        return;
    g_string_append(path, prefix);
    g_string_append_uri_escaped(path, segment, NULL, false);
}

char *kube_path(const char *api_version, const char *kind, const char *namespace, const char *name) {
    GString *path = g_string_new(strchr(api_version, '/') ? "/apis/" : "/api/");
    g_string_append(path, api_version);
    append_segment(path, "/namespaces/", namespace);
    g_autofree char *resource = g_ascii_strdown(kind, -1);
    if (g_str_has_suffix(resource, "y"))
        resource[strlen(resource) - 1] = 'i';
    g_string_append_printf(path, "/%s%s", resource, text_matches(resource, "[is]$") ? "es" : "s");
    append_segment(path, "/", name);
    return g_string_free(path, false);
}

char *kube_path_of(const json_t *object) {
    return kube_path(json_text_at(object, "apiVersion"), json_text_at(object, "kind"),
                     json_text_at(object, "metadata.namespace"), json_text_at(object, "metadata.name"));
}

char *kube_with(char *path, const char *parameter, const char *value) {
    if (!value)
        return path;
    g_autofree char *old = path, *escaped = g_uri_escape_string(value, NULL, false);
    return g_strdup_printf("%s%c%s=%s", old, strchr(old, '?') ? '&' : '?', parameter, escaped);
}

char *kube_page_path(const char *path, const char *token) {
    /* Small pages, because each is parsed whole and a pod as a JSON tree weighs 78 KiB. */
    return kube_with(kube_with(g_strdup(path), "limit", "100"), "continue", token);
}
