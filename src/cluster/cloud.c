#include "cluster/cloud.h"

#include "base/text.h"

const Cloud CLOUD_EKS = {
    .name = "eks",
    .region_pattern = "^[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2}$",
    .region_example = "us-west-2",
    .zone_separator = "",
    .type_pattern = "^[a-z]+[0-9][-a-z0-9]*\\.(nano|micro|small|medium|large|[0-9]{0,3}xlarge|metal(-[0-9]+xl)?)$",
    .type_example = "g6.xlarge",
    .cluster_type = "aws_eks_cluster",
    .network_type = "aws_vpc",
    .bucket_type = "aws_s3_bucket",
    .bucket_in_use = "BucketNotEmpty",
    .sign_in_program = "aws",
    .registry_program = "aws",
};

const Cloud CLOUD_GKE = {
    .name = "gke",
    .region_pattern = "^[a-z]+-[a-z]+[0-9]{1,2}$",
    .region_example = "us-central1",
    .zone_separator = "-",
    .type_pattern = "^[a-z][0-9][a-z]*-[a-z]+(-[a-z0-9]+)*$",
    .type_example = "g2-standard-8",
    .cluster_type = "google_container_cluster",
    .network_type = "google_compute_network",
    .bucket_type = "google_storage_bucket",
    .bucket_in_use = "without `force_destroy`",
    .sign_in_program = "gke-gcloud-auth-plugin",
    .registry_program = "gcloud",
};

bool cloud_require_program(const char *program, GError **error) {
    static const struct {
        const char *program, *advice;
    } PROGRAMS[] = {
        {"tofu", "creates the cloud's resources. Install OpenTofu: https://opentofu.org/docs/intro/install/"},
        {"skopeo", "copies mlt's image to the cluster's registry. Install it, as with `apt install skopeo`, or name "
                   "an image that the nodes can pull in spec.image"},
        {"aws", "signs in to the cluster. Install the AWS CLI: https://aws.amazon.com/cli/"},
        {"gcloud", "signs in to the registry. Install the Google Cloud CLI: https://cloud.google.com/sdk/docs/install"},
        {"gke-gcloud-auth-plugin", "signs in to the cluster. Run `gcloud components install gke-gcloud-auth-plugin`"},
    };
    g_autofree char *found = g_find_program_in_path(program);
    for (size_t i = 0; !found && i < G_N_ELEMENTS(PROGRAMS); i++)
        if (text_equal(program, PROGRAMS[i].program))
            return FAIL(error, ERROR_FAILED, "%s is not on PATH. It %s", program, PROGRAMS[i].advice);
    return true;
}
