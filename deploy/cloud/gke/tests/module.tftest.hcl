# `tofu test`, with a mock in place of Google.
mock_provider "google" {
  mock_data "google_compute_zones" {
    defaults = { names = ["us-central1-a", "us-central1-b", "us-central1-c"] }
  }
  mock_data "google_compute_machine_types" {
    defaults = { machine_types = [] }
  }
  mock_resource "google_service_account" {
    defaults = { member = "serviceAccount:node@my-project.iam.gserviceaccount.com" }
  }
  mock_resource "google_container_cluster" {
    defaults = { endpoint = "203.0.113.1" }
  }
}

variables {
  name             = "lab"
  project          = "my-project"
  region           = "us-central1"
  teams            = ["vision", "speech"]
  data_buckets     = ["datasets"]
  allowed_networks = ["203.0.113.0/24"]
  node_groups = {
    system = { instance_type = "e2-standard-4", min = 1, desired = 1, max = 3, zone = "us-central1-a" }
    gpu = {
      instance_type = "g2-standard-24", accelerator = "nvidia-l4", gpu_count = 2, local_ssds = 2
      min           = 0, desired = 1, max = 4, spot = true, zone = "us-central1-c"
      taints        = [{ key = "team", value = "vision", effect = "NoExecute" }]
    }
  }
}

run "a_private_cluster_with_gpus" {
  command = plan

  assert {
    condition = alltrue([
      google_container_cluster.this.private_cluster_config[0].enable_private_nodes,
      google_container_cluster.this.datapath_provider == "ADVANCED_DATAPATH",
      one(google_container_cluster.this.master_authorized_networks_config[0].cidr_blocks).cidr_block == "203.0.113.0/24",
    ])
    error_message = "The nodes must be private, and network policies and the allowed networks enforced."
  }

  assert {
    condition = alltrue([for gpu in google_container_node_pool.this["gpu"].node_config[0].guest_accelerator :
      gpu.type == "nvidia-l4" && gpu.count == 2 && gpu.gpu_driver_installation_config[0].gpu_driver_version == "LATEST"
    ]) && length(google_container_node_pool.this["gpu"].node_config[0].guest_accelerator) == 1
    error_message = "The pool must have its GPUs, with a managed driver."
  }

  assert {
    condition = alltrue([
      google_container_node_pool.this["gpu"].node_locations == toset(["us-central1-c"]),
      google_container_node_pool.this["gpu"].autoscaling[0].total_min_node_count == 0,
      google_container_node_pool.this["gpu"].autoscaling[0].total_max_node_count == 4,
      google_container_node_pool.this["gpu"].node_config[0].spot,
      google_container_node_pool.this["gpu"].node_config[0].taint[0].effect == "NO_EXECUTE",
      google_container_node_pool.this["gpu"].node_config[0].ephemeral_storage_local_ssd_config[0].local_ssd_count == 2,
    ])
    error_message = "The pool must have its zone, its bounds in all, its taint and its SSDs."
  }

  assert {
    condition = alltrue([
      google_storage_bucket.store.public_access_prevention == "enforced",
      google_storage_bucket.store.force_destroy != true,
      google_storage_managed_folder_iam_member.team["speech"].managed_folder == "speech/",
      google_storage_managed_folder_iam_member.team["speech"].member == "serviceAccount:my-project.svc.id.goog[speech/mlt]",
      google_storage_bucket_iam_member.data["datasets/vision"].role == "roles/storage.objectViewer",
    ])
    error_message = "The bucket must be private and kept, and each team must have only its folder."
  }

  assert {
    condition     = output.registry.repository == "us-central1-docker.pkg.dev/my-project/mlt-lab/mlt"
    error_message = "The image must go to the cluster's registry."
  }
}

run "the_first_zone_that_offers_the_type" {
  variables {
    node_groups = { system = { instance_type = "e2-standard-4", min = 1, desired = 1, max = 1 } }
  }
  override_data {
    target = data.google_compute_machine_types.offered
    values = {
      machine_types = [{
        name                     = "e2-standard-4", description = "", self_link = "", guest_cpus = 4, memory_mb = 16384
        accelerators             = [], deprecated = [], is_shared_cpus = false
        maximum_persistent_disks = 1, maximum_persistent_disks_size_gb = 100
      }]
    }
  }
  assert {
    condition     = google_container_node_pool.this["system"].node_locations == toset(["us-central1-a"])
    error_message = "A pool must be in one zone."
  }
}

run "a_type_that_no_zone_offers" {
  command = plan
  variables {
    node_groups = { system = { instance_type = "e9-standard-4", min = 1, desired = 1, max = 1 } }
  }
  expect_failures = [google_container_node_pool.this]
}

run "sizes_out_of_order" {
  command = plan
  variables {
    node_groups = { system = { instance_type = "e2-standard-4", min = 3, desired = 3, max = 1 } }
  }
  expect_failures = [var.node_groups]
}
