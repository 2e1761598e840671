#include "check.h"

#include "cluster/capacity.h"
#include "cluster/catalog.h"
#include "cluster/changes.h"
#include "cluster/kubeconfig.h"
#include "cluster/leftovers.h"
#include "cluster/orphans.h"
#include "cluster/state.h"

static ClusterFile *eks_with(const char *spec, bool to_remove) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "{apiVersion: mlt.dev/v1alpha1, kind: MLCluster, metadata: {name: lab}, "
                    "spec: {provider: eks, region: us-west-2, %s}}",
                    spec);
    g_autoptr(json_t) catalogs = catalogs_load(NULL, NULL);
    return cluster_file_parse("test", text, catalogs, to_remove, NULL);
}

TEST(quotas_add_up_by_family_and_by_spot) {
    g_autoptr(ClusterFile) file = eks_with("nodeGroups: [{name: a, gpu: L4, gpuCount: 4, max: 2}, "
                                           "{name: b, instanceType: g5.xlarge, max: 3}, {name: c, gpu: L4, spot: yes}, "
                                           "{name: d, instanceType: c7i.8xlarge}, {name: e, instanceType: p9.2xlarge}]",
                                           false);
    g_autoptr(json_t) capacity = capacity_of(file), needed = json_array();
    JSON_EACH (quota, json_at(capacity, "quotas"))
        json_array_append(needed, json_at(quota, "needed"));
    assert_json(json_at(capacity, "gpus"), "{L4: 9, A10G: 3}");
    assert_json(needed, "[108, 4, 38, 8]");
    assert_json(json_at(capacity, "uncounted"), "[e]");
}

TEST(a_cluster_that_is_refused_by_now_can_be_removed) {
    const char *spec = "version: 1.18, nodeGroups: [{name: a, instanceType: p2.xlarge}]";
    g_autoptr(ClusterFile) file = eks_with(spec, true);
    assert_null(eks_with(spec, false));
    assert_non_null(file);
}

TEST(a_state_pins_its_account_and_version_and_fits_one_cluster) {
    g_autoptr(json_t) saved =
        value_of("resources: [{mode: managed, type: terraform_data, name: identity, instances: [{attributes: "
                 "{input: {value: {name: lab, region: us-west-2, account: '12'}}}}]}, "
                 "{mode: managed, type: aws_eks_cluster, name: this, instances: [{attributes: {version: '1.33'}}]}]");
    g_autoptr(ClusterFile) unsaid = eks_with("", false), said = eks_with("version: 1.34", false);
    assert_true(state_adopt(saved, unsaid, NULL) && state_adopt(saved, said, NULL));
    assert_string_equal(json_text_at(unsaid->variables, "account"), "12");
    assert_string_equal(json_text_at(unsaid->variables, "kubernetes_version"), "1.33");
    assert_string_equal(json_text_at(said->variables, "kubernetes_version"), "1.34");

    g_autoptr(GError) error = NULL;
    json_put(said->variables, "region", json_string("eu-west-1"));
    assert_false(state_adopt(saved, said, &error));
    assert_contains(error->message, "region is us-west-2, not eu-west-1");
    json_array_remove(json_at(saved, "resources"), 0);
    assert_false(state_adopt(saved, unsaid, NULL));
}

TEST(changes_name_what_differs_and_hide_secrets) {
    g_autoptr(json_t) plan = value_of(
        "resource_changes: [{address: same, type: t, change: {actions: [no-op]}}, "
        "{address: a, type: t, change: {actions: [update], before: {size: [{max: 4}], gone: x, id: 1, key: a}, "
        "after: {size: [{max: 6}], key: b}, after_unknown: {id: true}, after_sensitive: {key: true}}}, "
        "{address: b, type: aws_eks_node_group, change: {actions: [delete, create], replace_paths: [[kind]], "
        "before: {kind: x, id: 1}, after: {kind: y}}}]");
    g_autoptr(json_t) changes = changes_of(plan);
    g_autofree char *text = changes_describe(changes);
    assert_json(json_at(json_array_get(changes, 0), "details"),
                "['size.max: 4 -> 6', 'gone: \"x\" -> none', 'id: 1 -> (not known yet)']");
    assert_json(json_at(json_array_get(changes, 1), "details"), "['kind: \"x\" -> \"y\"']");
    assert_contains(text, "0 to create, 1 to update, 1 to replace, 0 to delete.\nThis ends nodes");
    assert_false(changes_are_none(plan));
}

TEST(a_kubeconfig_gains_and_loses_only_its_own_entries) {
    const char *others = "{current-context: '', clusters: [{name: a, cluster: {server: x}}], users: [], "
                         "contexts: [{name: a}], preferences: {colors: true}}";
    g_autoptr(json_t) config = value_of(others),
                      source = value_of("{clusters: [{cluster: {server: y}}], users: [{user: {token: t}}]}");
    kubeconfig_add(config, source, "new", "first");
    kubeconfig_add(config, source, "new", "second");
    assert_json(json_at(config, "contexts"),
                "[{name: a}, {name: new, context: {cluster: new, user: new, namespace: first}}]");
    assert_string_equal(json_text_at(config, "current-context"), "new");
    kubeconfig_remove(config, "new");
    assert_json(config, others);
}

TEST(leftovers_tell_disks_from_local_volumes) {
    g_autoptr(json_t) volumes =
        value_of("[{spec: {csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}, claimRef: {namespace: a, name: b}}}, "
                 "{metadata: {name: c}, spec: {csi: {driver: local.csi.openebs.io, volumeHandle: pvc-1}}}, "
                 "{metadata: {name: d}, spec: {nfs: {}}}]");
    g_autoptr(json_t) services = value_of("[{metadata: {namespace: a, name: e}, spec: {type: LoadBalancer}}, {}]");
    g_autoptr(json_t) leftovers = leftovers_of(volumes, services);
    assert_json(leftovers, "{disks: ['the disk vol-1, of the claim a/b'], lost: [the volume c], balancers: [a/e]}");
}

TEST(orphans_are_imported_once_and_only_with_the_clusters_mark) {
    g_autoptr(json_t) plan =
        value_of("resource_changes: [{address: a, type: google_container_cluster, change: {after: {location: r, name: "
                 "lab}}}, {address: b, type: aws_iam_role, change: {after: {name: x}}}, {address: c, type: other}]");
    g_autoptr(json_t) errors = value_of("[{address: a, summary: 'Error 409: Already exists'}, "
                                        "{address: b, summary: denied}, {address: c, summary: already exists}]"),
                      imports = json_array();
    assert_true(orphans_find(plan, errors, imports));
    assert_false(orphans_find(plan, errors, imports));
    assert_json(imports, "[{to: a, id: r/lab}]");

    json_t *change = json_at(json_array_get(json_at(plan, "resource_changes"), 0), "change");
    json_put(change, "importing.id", json_string("r/lab"));
    assert_false(orphans_check(plan, "lab", NULL));
    json_put(change, "before.effective_labels.mlt-cluster", json_string("lab"));
    assert_true(orphans_check(plan, "lab", NULL));
}

RUN(CASE(orphans_are_imported_once_and_only_with_the_clusters_mark), CASE(quotas_add_up_by_family_and_by_spot),
    CASE(a_cluster_that_is_refused_by_now_can_be_removed),
    CASE(a_state_pins_its_account_and_version_and_fits_one_cluster), CASE(changes_name_what_differs_and_hide_secrets),
    CASE(a_kubeconfig_gains_and_loses_only_its_own_entries), CASE(leftovers_tell_disks_from_local_volumes))
