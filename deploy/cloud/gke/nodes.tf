# Each pool is in one zone: its counts are then exact, and traffic between a job's ranks is fast and free.
data "google_compute_zones" "region" {
  depends_on = [google_project_service.this]
}

locals {
  # The zones are unknown until the Compute API is on, so this goes by position. No region has more than four.
  zone_positions = range(4)
  zone_searches = merge([for name, group in var.node_groups : {
    for position in local.zone_positions : "${name}/${position}" => { position = position, type = group.instance_type }
  } if group.zone == null]...)
}

data "google_compute_machine_types" "offered" {
  for_each = local.zone_searches
  zone     = element(data.google_compute_zones.region.names, each.value.position)
  filter   = "name = \"${each.value.type}\""
}

locals {
  group_zones = { for name, group in var.node_groups : name => group.zone != null ? [group.zone] : [
    for position in local.zone_positions : data.google_compute_machine_types.offered["${name}/${position}"].zone
    if length(data.google_compute_machine_types.offered["${name}/${position}"].machine_types) > 0
  ] }

  taint_effects = { NoSchedule = "NO_SCHEDULE", PreferNoSchedule = "PREFER_NO_SCHEDULE", NoExecute = "NO_EXECUTE" }
}

# A pool moves when one of these changes, and not when Google starts to offer its type in another zone.
resource "terraform_data" "placement" {
  for_each = var.node_groups
  input    = [each.value.instance_type, each.value.zone]
}

resource "google_container_node_pool" "this" {
  for_each           = var.node_groups
  name               = each.key
  cluster            = google_container_cluster.this.id
  node_locations     = slice(local.group_zones[each.key], 0, min(1, length(local.group_zones[each.key])))
  initial_node_count = each.value.desired

  autoscaling {
    total_min_node_count = each.value.min
    total_max_node_count = each.value.max
  }

  management {
    auto_repair  = true
    auto_upgrade = true
  }

  # An upgrade that added a node first would need quota for more GPUs than `max`.
  upgrade_settings {
    max_surge       = each.value.accelerator == null ? 1 : 0
    max_unavailable = each.value.accelerator == null ? 0 : 1
  }

  node_config {
    machine_type    = each.value.instance_type
    image_type      = "COS_CONTAINERD"
    disk_size_gb    = each.value.disk_gib
    spot            = each.value.spot
    service_account = google_service_account.node.email
    oauth_scopes    = ["https://www.googleapis.com/auth/cloud-platform"]
    labels          = merge(each.value.labels, { "mlt.dev/node-group" = each.key })
    resource_labels = local.labels

    # Keeps pods from the node's own account.
    workload_metadata_config {
      mode = "GKE_METADATA"
    }

    shielded_instance_config {
      enable_secure_boot = true
    }

    gvnic {
      enabled = true
    }

    # GKE installs the driver, runs the device plugin and taints the nodes.
    dynamic "guest_accelerator" {
      for_each = compact([each.value.accelerator])
      content {
        type  = guest_accelerator.value
        count = each.value.gpu_count
        gpu_driver_installation_config {
          gpu_driver_version = "LATEST"
        }
      }
    }

    dynamic "ephemeral_storage_local_ssd_config" {
      for_each = each.value.local_ssds > 0 ? [each.value.local_ssds] : []
      iterator = disks
      content {
        local_ssd_count = disks.value
      }
    }

    dynamic "taint" {
      for_each = each.value.taints
      content {
        key    = taint.value.key
        value  = taint.value.value
        effect = local.taint_effects[taint.value.effect]
      }
    }
  }

  lifecycle {
    ignore_changes       = [initial_node_count, node_locations]
    replace_triggered_by = [terraform_data.placement[each.key]]
    precondition {
      condition     = length(local.group_zones[each.key]) > 0
      error_message = "Google does not offer ${each.value.instance_type} in ${var.region}."
    }
  }
}
