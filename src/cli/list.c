#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/job_table.h"
#include "cli/job_watch.h"
#include "cli/local_runs.h"
#include "cli/printer.h"
#include "cli/show.h"
#include "spec/schema.h"

typedef struct {
    const char *format; /* NULL for a table */
    bool names_only;
    TableShape shape;
    const char *where;
    json_t *rows;      /* not yet printed */
    Columns columns;   /* as wide as the rows so far */
    json_t *last_rows; /* by UID, without the age */
    bool synced, printed, done;
    GError **error;
} Listing;

static void print_rows(Listing *listing) {
    g_autofree char *text = listing->names_only ? NULL : show_rows(listing->rows, &listing->columns);
    fputs(text ? text : "", stdout);
    JSON_EACH (row, text ? NULL : listing->rows)
        puts(json_string_value(json_array_get(row, 0)));
    json_array_clear(listing->rows);
    listing->done |= fflush(stdout) != 0 || ferror(stdout);
}

static void add_heading(Listing *listing, const json_t *columns) {
    if (!listing->format && !listing->names_only)
        json_array_append_new(listing->rows, job_table_heading(&listing->shape, columns));
}

static void on_change(void *data, json_t *job) {
    Listing *listing = data;
    const char *uid = json_text_or(job, "metadata.uid", "");
    g_autoptr(json_t) ageless = job_table_row_of(&listing->shape, job, 0);
    if (listing->format)
        print_object(listing->format, job, listing->printed);
    else if (!json_equal(ageless, json_object_get(listing->last_rows, uid)))
        json_array_append_new(listing->rows, job_table_row_of(&listing->shape, job, clock_now()));
    listing->printed = true;
    json_object_set(listing->last_rows, uid, ageless);
    if (listing->synced)
        print_rows(listing);
}

static void on_delete(void *data, const char *uid, json_t *job) {
    Listing *listing = data;
    json_put(job, "status.phase", job && !listing->format ? json_string("Deleted") : NULL);
    if (job)
        on_change(listing, job);
    json_object_del(listing->last_rows, uid);
}

static void on_synced(void *data) {
    Listing *listing = data;
    listing->synced = true;
    print_rows(listing);
}

static void on_error(void *data, const GError *error) {
    Listing *listing = data;
    if (listing->done || (listing->synced && error_is(error, ERROR_TRANSIENT)))
        return;
    g_propagate_error(listing->error, g_error_copy(error));
    listing->done = true;
}

static void watch_jobs(const Cluster *cluster, const char *path, Listing *listing) {
    g_autoptr(json_t) last_rows = listing->last_rows = json_object();
    add_heading(listing, job_table_columns());
    listing->columns.roomy = true;
    g_autoptr(JobWatch) watch =
        job_watch_all(cluster, path, &(WatchHandler){on_change, on_delete, on_synced, on_error, listing});
    loop_run_until(cluster->loop, &listing->done);
}

static void print_objects(const Cluster *cluster, const char *path, Listing *listing) {
    g_autoptr(json_t) reply = cluster->kube ? cluster_list(cluster, path, NULL, listing->error)
                                            : json_pack("{s:o}", "items", local_runs_list());
    g_autoptr(json_t) list =
        json_pack("{s:s, s:s, s:O*}", "apiVersion", "v1", "kind", "List", "items", json_at(reply, "items"));
    if (reply)
        print_object(listing->format, list, false);
}

static void add_local_rows(Listing *listing) {
    g_autoptr(json_t) runs = local_runs_list();
    add_heading(listing, job_table_columns());
    JSON_EACH (run, runs)
        json_array_append_new(listing->rows, job_table_row_of(&listing->shape, run, clock_now()));
}

static void add_cluster_rows(const Cluster *cluster, const char *path, Listing *listing) {
    g_autoptr(json_t) table = cluster_table(cluster, path, listing->shape.with_namespace, listing->error);
    const json_t *columns = json_at(table, "columnDefinitions");
    add_heading(listing, columns);
    JSON_EACH (row, json_at(table, "rows"))
        json_array_append_new(listing->rows, job_table_row(&listing->shape, columns, row));
}

static void print_table(const Cluster *cluster, const char *path, Listing *listing) {
    if (cluster->kube)
        add_cluster_rows(cluster, path, listing);
    else
        add_local_rows(listing);
    if (listing->names_only || json_array_size(listing->rows) > 1)
        print_rows(listing);
    else if (!cluster->kube)
        log_line("no runs on this machine");
    else if (!*listing->error)
        log_line("no jobs in %s; --local lists the runs on this machine", listing->where);
}

bool list_command(Invocation *call, GError **error) {
    gboolean everywhere = false, watch = false;
    g_autofree char *format = NULL, *selector = NULL;
    g_auto(Cluster) cluster = {0};
    const GOptionEntry *options = OPTIONS(
        FLAG_OPTION("all-namespaces", 'A', &everywhere, "The jobs of every namespace"),
        TEXT_OPTION("selector", 'l', &selector, "LABELS", "Only the jobs with these labels, such as team=a"),
        TEXT_OPTION("output", 'o', &format, "wide|name|json|yaml", "With messages, only names, or whole objects"),
        FLAG_OPTION("watch", 'w', &watch, "Then print each change"));
    if (!command_parse(call, options, error))
        return false;
    if (format && text_index(format, WORDS("wide", "name", "json", "yaml")) < 0)
        return FAIL(error, ERROR_INPUT, "-o takes wide, name, json or yaml, not \"%s\"", format);
    if (call->local && selector)
        return FAIL(error, ERROR_INPUT, "--selector cannot go with --local");
    if (!cluster_open_for(&cluster, call, error))
        return false;
    const char *namespace = everywhere || call->local ? NULL : kube_namespace(cluster.kube);
    g_autofree char *path = kube_with(kube_path(API_VERSION, JOB_KIND, namespace, NULL), "labelSelector", selector);
    g_autoptr(json_t) rows = json_array();
    bool wide = text_equal(format, "wide"), names_only = text_equal(format, "name");
    Listing listing = {
        wide || names_only ? NULL : format,      names_only, {wide, everywhere && !names_only, call->local},
        namespace ? namespace : "any namespace", rows,       .error = error};
    (watch ? watch_jobs : listing.format ? print_objects : print_table)(&cluster, path, &listing);
    cluster_explain_missing(error);
    return !*error;
}
