#include "import/import.h"

#include "base/text.h"
#include "base/yaml.h"
#include "import/conversion.h"
#include "spec/schema.h"

#define QUEUE_LABEL "kueue.x-k8s.io/queue-name"

enum { MOST_OBJECTS = 200 };

static const struct {
    const char *group, *kind;
    void (*convert)(Conversion *);
} KINDS[] = {
    {"kubeflow.org/", "PyTorchJob", convert_pytorch_job},     {"kubeflow.org/", "TFJob", convert_tf_job},
    {"kubeflow.org/", "XGBoostJob", convert_xgboost_job},     {"kubeflow.org/", "JAXJob", convert_jax_job},
    {"trainer.kubeflow.org/", "TrainJob", convert_train_job}, {"batch/", "Job", convert_job},
    {"apps/", "StatefulSet", convert_stateful_set},
};

static int kind_of(const json_t *object) {
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if (text_equal(json_text_at(object, "kind"), KINDS[i].kind) &&
            g_str_has_prefix(json_text_or(object, "apiVersion", ""), KINDS[i].group))
            return (int)i;
    return -1;
}

static json_t *carry_metadata(Conversion *conversion) {
    json_t *source = conversion->source, *metadata = json_object(), *labels = json_at(source, "metadata.labels");
    bool served = json_at(source, "status") || json_at(source, "metadata.uid");
    for (const char *const *kept = WORDS("status", "metadata.uid", "metadata.resourceVersion", "metadata.generation",
                                         "metadata.creationTimestamp", "metadata.managedFields");
         served && *kept; kept++)
        drop_field(source, *kept);
    if (served) {
        json_object_del(json_at(source, "metadata.annotations"), "kubectl.kubernetes.io/last-applied-configuration");
        note(conversion, "the status and the metadata that the cluster added are not carried over");
    }
    json_put(conversion->spec, "queue", json_incref(json_object_get(labels, QUEUE_LABEL)));
    json_object_del(labels, QUEUE_LABEL);

    const char *stem = json_text_at(source, "metadata.generateName");
    if (stem && !json_at(source, "metadata.name"))
        json_put(metadata, "name", json_format("%.*s", (int)strlen(stem) - g_str_has_suffix(stem, "-"), stem));
    for (const char *const *key = WORDS("name", "namespace", "labels", "annotations"); *key; key++) {
        g_autoptr(json_t) value = take_field(json_at(source, "metadata"), *key);
        if (!json_is_object(value) || json_object_size(value))
            json_object_set(metadata, *key, value);
    }
    return metadata;
}

/* In the order of the manifest's reference. */
static json_t *in_order(const json_t *spec) {
    json_t *ordered = json_object();
    g_auto(GStrv) fields = json_to_strv(json_at(schema_of_member(schema_of_job(), "spec"), "properties"));
    for (GStrv field = fields; *field; field++)
        json_object_set(ordered, *field, json_object_get(spec, *field));
    return ordered;
}

static json_t *convert(const json_t *object, json_t *objects) {
    g_autoptr(json_t) source = json_deep_copy(object), spec = json_object();
    Conversion conversion = {source, spec, json_array(), objects, json_text_or(object, "metadata.name", "")};
    drop_field(source, "apiVersion");
    drop_field(source, "kind");
    json_t *metadata = carry_metadata(&conversion);
    KINDS[kind_of(object)].convert(&conversion);
    if (json_at(spec, "queue") && json_true_at(spec, "suspend")) {
        drop_field(spec, "suspend");
        note(&conversion, "suspend is left out: the job waits for its queue without it");
    }
    note_leftovers(&conversion, object, source, "");
    return json_pack("{s:{s:s, s:s, s:o, s:o}, s:o}", "manifest", "apiVersion", API_VERSION, "kind", JOB_KIND,
                     "metadata", metadata, "spec", in_order(spec), "notes", conversion.notes);
}

static json_t *read_objects(const char *file, const char *text, size_t length, GError **error) {
    g_autoptr(GPtrArray) documents = yaml_parse(file, text, length, error);
    json_t *objects = documents ? json_array() : NULL;
    for (guint i = 0; documents && i < documents->len; i++) {
        g_autoptr(json_t) document = yaml_to_json(documents->pdata[i], YAML_AS_KUBECTL);
        if (g_str_has_suffix(json_text_or(document, "kind", ""), "List"))
            json_array_extend(objects, json_at(document, "items"));
        else
            json_array_append(objects, document);
    }
    return objects;
}

json_t *import_jobs(const char *file, const char *text, size_t length, GError **error) {
    g_autoptr(json_t) objects = read_objects(file, text, length, error), jobs = json_array(), notes = json_array();
    if (json_array_size(objects) > MOST_OBJECTS)
        FAIL(error, ERROR_INPUT, "%s has more than the limit of %d objects", file, MOST_OBJECTS);
    if (!objects || json_array_size(objects) > MOST_OBJECTS)
        return NULL;
    JSON_EACH (object, objects)
        if (kind_of(object) >= 0)
            json_array_append_new(jobs, convert(object, objects));
    JSON_EACH (object, objects)
        if (kind_of(object) < 0 && !json_object_get(object, USED_MARK))
            note(&(Conversion){.notes = notes}, "%s %s (%s) is no training job, and is left out",
                 json_text_or(object, "kind", "a document"), json_text_or(object, "metadata.name", "without a name"),
                 json_text_or(object, "apiVersion", "no apiVersion"));
    if (json_array_size(jobs))
        return json_pack("{s:O, s:O}", "jobs", jobs, "notes", notes);
    const char *first = json_string_value(json_array_get(notes, 0));
    FAIL(error, ERROR_INPUT, "%s has no PyTorchJob, TFJob, XGBoostJob, JAXJob, TrainJob, Job or StatefulSet%s%s", file,
         first ? ": " : "", first ? first : "");
    return NULL;
}
