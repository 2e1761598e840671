# Without force_destroy, a bucket that holds anything outlives `tofu destroy`, and the next apply uses it again.
resource "google_storage_bucket" "store" {
  name                        = "mlt-${var.name}-${local.suffix}"
  location                    = upper(var.region)
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  lifecycle_rule {
    action {
      type = "AbortIncompleteMultipartUpload"
    }
    condition {
      age = 7
    }
  }

  depends_on = [terraform_data.identity]
}

locals {
  # The pool exists only once the cluster does.
  team_members = { for team in var.teams :
    team => "serviceAccount:${google_container_cluster.this.workload_identity_config[0].workload_pool}[${team}/mlt]"
  }
}

# A managed folder limits listing to a prefix, which a condition on the bucket cannot.
resource "google_storage_managed_folder" "team" {
  for_each      = toset(var.teams)
  bucket        = google_storage_bucket.store.name
  name          = "${each.key}/"
  force_destroy = true # removes the folder's rights, and none of its objects
}

resource "google_storage_managed_folder_iam_member" "team" {
  for_each       = google_storage_managed_folder.team
  bucket         = each.value.bucket
  managed_folder = each.value.name
  role           = "roles/storage.objectUser"
  member         = local.team_members[each.key]
}

# Unfinished uploads are listed for the whole bucket, and every predefined role that allows it grants more.
resource "google_project_iam_custom_role" "list_uploads" {
  role_id     = "mltListUploads_${local.suffix}"
  title       = "List unfinished uploads (${var.name})"
  permissions = ["storage.multipartUploads.list"]
  depends_on  = [google_compute_network.this]
}

resource "google_storage_bucket_iam_member" "list_uploads" {
  for_each = toset(var.teams)
  bucket   = google_storage_bucket.store.name
  role     = google_project_iam_custom_role.list_uploads.name
  member   = local.team_members[each.key]
}

resource "google_storage_bucket_iam_member" "data" {
  for_each = { for pair in setproduct(var.data_buckets, var.teams) : join("/", pair) => pair }
  bucket   = each.value[0]
  role     = "roles/storage.objectViewer"
  member   = local.team_members[each.value[1]]
}

# Holds only mlt's image, so it goes with the cluster.
resource "google_artifact_registry_repository" "mlt" {
  repository_id = "mlt-${var.name}"
  location      = var.region
  format        = "DOCKER"
  depends_on    = [google_compute_network.this]
}

resource "google_artifact_registry_repository_iam_member" "node" {
  repository = google_artifact_registry_repository.mlt.name
  location   = var.region
  role       = "roles/artifactregistry.reader"
  member     = google_service_account.node.member
}
