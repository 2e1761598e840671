#include "setup/install.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/command.h"
#include "operator/names.h"

static json_t *read_pod_template(const char *file, GError **error) {
    g_autoptr(GString) text = file_read(file, MANIFEST_MAX_BYTES / 8, error);
    g_autoptr(YamlNode) source = text ? yaml_parse_one(file, text->str, text->len, error) : NULL;
    g_autoptr(json_t) template = source ? yaml_to_json(source, YAML_AS_KUBECTL) : NULL;
    g_autoptr(Problems) problems = problems_new();
    rules_check_pod_template(template, problems);
    if (template && (problems->len || !json_is_object(template)))
        FAIL(error, ERROR_INPUT, "%s: %s", file,
             problems->len ? ((Problem *)problems->pdata[0])->message : "a pod template is a mapping");
    error_mark(error, ERROR_INPUT);
    return *error ? NULL : g_steal_pointer(&template);
}

/* Each word may be a list with commas, unless it has settings, which have commas of their own. */
static json_t *list_of(const char *const *words) {
    json_t *list = words ? json_array() : NULL;
    for (; words && *words; words++) {
        g_auto(GStrv) parts = g_strsplit(*words, ",", strchr(*words, ':') ? 1 : 0);
        for (GStrv part = parts; *part; part++)
            json_array_append_new(list, json_text(g_strstrip(*part)));
    }
    return list;
}

bool install_command(Invocation *call, GError **error) {
    g_autofree char *image = NULL, *runtime_image = NULL, *template = NULL, *timeout = NULL, *store = NULL,
                    *versions = NULL, *patience = NULL, *chart = NULL;
    g_auto(GStrv) addons = NULL, teams = NULL, namespaces = NULL;
    gboolean dry_run = false, keys_only = false;
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("image", 0, &image, "REF", "mlt's own image"),
        LIST_OPTION("with", &addons, "ADDON", "seaweedfs, minio, openebs or nvidia, with any :key=value,... after it"),
        LIST_OPTION("team", &teams, "NS", "Prepare this namespace: a service account and a store"),
        TEXT_OPTION("store", 0, &store, "URI", "The teams' store, which they reach through workload identity"),
        LIST_OPTION("namespaces", &namespaces, "A,B", "Serve only these; empty for all"),
        TEXT_OPTION("gang-patience", 0, &patience, "DURATION",
                    "How long a job may hold some of its nodes (default 15m)"),
        TEXT_OPTION("runtime-image", 0, &runtime_image, "REF", "The image of the built-in runtimes"),
        TEXT_OPTION("runtime-pod-template", 0, &template, "FILE", "A pod template for the built-in runtimes"),
        TEXT_OPTION("versions", 0, &versions, "FILE", "Other images and charts for the add-ons"),
        TEXT_OPTION("timeout", 0, &timeout, "DURATION", "How long to wait until all is ready (default 10m)"),
        FLAG_OPTION("dry-run", 0, &dry_run, "Only print the objects, without Secrets"),
        FLAG_OPTION("keys-only", 0, &keys_only, "Only make the Secrets that --dry-run leaves out"),
        TEXT_OPTION("chart", 0, &chart, "DIR", "Only write a Helm chart of mlt there"));
    if (!command_parse(call, options, error) || !command_parse_duration("--timeout", timeout, &(Millis){0}, error) ||
        !command_parse_duration("--gang-patience", patience, &(Millis){0}, error))
        return false;
    g_autoptr(json_t) request = json_pack(
        "{s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:b}", "image", json_text(image), "runtimeImage",
        json_text(runtime_image), "runtimePodTemplate", template ? read_pod_template(template, error) : NULL,
        "gangPatience", json_text(patience), "namespaces", list_of((const char *const *)namespaces), "addons",
        list_of((const char *const *)addons), "teams", list_of((const char *const *)teams), "store", json_text(store),
        "versions", json_text(versions), "timeout", json_text(timeout), "keysOnly", keys_only);
    if (*error)
        return false;
    if (chart)
        return addons || teams || store
                   ? FAIL(error, ERROR_INPUT, "the chart holds mlt alone; --with, --team and --store do not go with it")
                   : setup_write_chart(request, chart, error);
    g_autofree char *text = dry_run ? setup_print(request, &call->kube, error) : NULL;
    if (dry_run ? !text : !setup_install(request, &call->kube, error))
        return false;
    fputs(text        ? text
          : keys_only ? "The store's Secrets are in place\n"
                      : "mlt is ready in " OPERATOR_NAMESPACE "\n",
          stdout);
    return true;
}
