#include "setup/helm.h"

#include "base/files.h"
#include "base/log.h"
#include "base/processes.h"
#include "base/text.h"
#include "base/yaml.h"
#include "operator/names.h"
#include "setup/blueprint.h"

/* What stands for the image while the objects are written as YAML. */
#define IMAGE_MARK "mlt-image-mark"

bool helm_check(GError **error) {
    g_autofree char *program = g_find_program_in_path("helm");
    return program ||
           FAIL(error, ERROR_FAILED,
                "this add-on comes from its makers' chart, which needs helm; see https://helm.sh/docs/intro/install/");
}

static void add_option(GStrvBuilder *command, const char *option, const char *value) {
    g_autofree char *word = value ? g_strconcat(option, "=", value, NULL) : NULL;
    if (word)
        g_strv_builder_add(command, word);
}

static GString *run_on(const json_t *chart, GStrvBuilder *command, GError **error) {
    g_autofree char *scratch = helm_check(error) ? g_dir_make_tmp("mlt-helm-XXXXXX", error) : NULL;
    if (!scratch)
        return NULL;
    g_autofree char *file = g_build_filename(scratch, "values.yaml", NULL),
                    *values = yaml_from_json(json_at(chart, "values"));
    const char *source = json_text_or(chart, "chart", "");
    add_option(command, "--namespace", json_text_at(chart, "metadata.namespace"));
    add_option(command, "--values", file);
    add_option(command, "--repo", strchr(source, '/') ? NULL : json_text_at(chart, "repository"));
    add_option(command, "--version", json_text_at(chart, "version"));
    g_strv_builder_add_many(command, "--", json_text_at(chart, "metadata.name"), source, NULL);
    g_auto(GStrv) words = g_strv_builder_end(command);
    GString *output = file_write(file, values, strlen(values), 0600, error)
                          ? process_output(&(ProcessPlan){(const char *const *)words}, error)
                          : NULL;
    folder_remove(scratch, NULL);
    g_prefix_error(error, "helm failed on the chart %s: ", source);
    return output;
}

bool helm_install(const json_t *chart, const KubeFlags *flags, Millis timeout, GError **error) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_autofree char *seconds = g_strdup_printf("%ds", (int)MAX(timeout / 1000, 1));
    g_strv_builder_add_many(command, "helm", "upgrade", "--install", "--wait", NULL);
    add_option(command, "--timeout", seconds);
    add_option(command, "--kubeconfig", flags->kubeconfig);
    add_option(command, "--kube-context", flags->context);
    g_autoptr(GString) output = run_on(chart, command, error);
    return output != NULL;
}

json_t *helm_render(const json_t *chart, GError **error) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "helm", "template", "--include-crds", "--no-hooks", NULL);
    g_autoptr(GString) output = run_on(chart, command, error);
    g_autoptr(GPtrArray) documents =
        output ? yaml_parse(json_text_at(chart, "chart"), output->str, output->len, error) : NULL;
    json_t *objects = documents ? json_array() : NULL;
    for (guint i = 0; documents && i < documents->len; i++) {
        g_autoptr(json_t) object = yaml_to_json(documents->pdata[i], YAML_AS_KUBECTL);
        const char *kind = json_text_or(object, "kind", "");
        /* helm itself gives its namespace to those that name none. */
        if (!json_at(object, "metadata.namespace") &&
            text_matches(kind, "^(ConfigMap|DaemonSet|Deployment|Job|PodDisruptionBudget|Role|RoleBinding|Service|"
                               "ServiceAccount|StatefulSet)$"))
            json_put(object, "metadata.namespace", json_incref(json_at(chart, "metadata.namespace")));
        if (text_equal(kind, "Secret"))
            log_line("the chart %s has a Secret %s, which is left out", json_text_at(chart, "chart"),
                     json_text_or(object, "metadata.name", ""));
        else if (*kind)
            json_array_append(objects, object);
    }
    return objects;
}

static bool write_into(const char *folder, const char *name, const char *text, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return file_write(path, text, strlen(text), 0666, error);
}

bool helm_write_own_chart(const json_t *settings, const char *folder, GError **error) {
    g_autoptr(json_t) marked = json_deep_copy(settings);
    json_put(marked, "image", json_string(IMAGE_MARK));
    g_autoptr(json_t) objects = blueprint_core(marked);
    g_autoptr(GString) template = g_string_new(NULL);
    JSON_EACH (object, objects) {
        /* Deleting them would delete the jobs. */
        if (text_equal(json_text_at(object, "kind"), "CustomResourceDefinition"))
            json_put(object, "metadata.annotations", json_pack("{s:s}", "helm.sh/resource-policy", "keep"));
        g_autofree char *text = yaml_from_json(object);
        if (!text_equal(json_text_at(object, "kind"), "Namespace"))
            g_string_append_printf(template, "---\n%s", text);
    }
    g_string_replace(template, "{{", "{{`{{`}}", 0);
    g_string_replace(template, IMAGE_MARK, "{{ .Values.image }}", 0);
    g_string_prepend(template, "{{ if ne .Release.Namespace \"" OPERATOR_NAMESPACE
                               "\" }}{{ fail \"install mlt with -n " OPERATOR_NAMESPACE "\" }}{{ end }}\n");
    g_autoptr(json_t) values = json_pack("{s:O}", "image", json_at(settings, "image")),
                      description =
                          json_pack("{s:s, s:s, s:s, s:s, s:s, s:s}", "apiVersion", "v2", "name", "mlt", "description",
                                    "Runs machine-learning training on Kubernetes, and keeps it running", "version",
                                    MLT_VERSION, "appVersion", MLT_VERSION, "kubeVersion", ">=1.30.0-0");
    g_autofree char *values_text = yaml_from_json(values), *description_text = yaml_from_json(description);
    return write_into(folder, "Chart.yaml", description_text, error) &&
           write_into(folder, "values.yaml", values_text, error) &&
           write_into(folder, "templates/mlt.yaml", template->str, error);
}
