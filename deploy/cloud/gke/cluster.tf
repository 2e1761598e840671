# In place of the project's default account, which may edit everything.
resource "google_service_account" "node" {
  account_id   = "mlt-${substr(var.name, 0, 17)}-${local.suffix}"
  display_name = "Nodes of the cluster ${var.name}"
  depends_on   = [google_compute_network.this]
}

resource "google_project_iam_member" "node" {
  project = var.project
  role    = "roles/container.defaultNodeServiceAccount"
  member  = google_service_account.node.member
}

resource "google_container_cluster" "this" {
  name                = var.name
  location            = var.region
  min_master_version  = var.kubernetes_version
  network             = google_compute_network.this.id
  subnetwork          = google_compute_subnetwork.nodes.id
  datapath_provider   = "ADVANCED_DATAPATH" # enforces network policies
  deletion_protection = false               # `mlt cluster down` and `tofu destroy` ask

  release_channel {
    channel = "REGULAR"
  }

  workload_identity_config {
    workload_pool = "${var.project}.svc.id.goog"
  }

  master_auth {
    client_certificate_config {
      issue_client_certificate = false
    }
  }

  ip_allocation_policy {}

  private_cluster_config {
    enable_private_nodes = true
  }

  dynamic "master_authorized_networks_config" {
    for_each = length(var.allowed_networks) > 0 ? [var.allowed_networks] : []
    iterator = allowed
    content {
      dynamic "cidr_blocks" {
        for_each = allowed.value
        content {
          cidr_block = cidr_blocks.value
        }
      }
    }
  }

  # GKE cannot make a cluster without a pool. This one is removed at once.
  remove_default_node_pool = true
  initial_node_count       = 1
  node_config {
    service_account = google_service_account.node.email
    disk_size_gb    = 20
    shielded_instance_config {
      enable_secure_boot = true
    }
  }

  lifecycle {
    ignore_changes = [node_config]
  }

  depends_on = [google_project_iam_member.node, google_compute_router_nat.this]
}
