data "aws_ec2_instance_type_offerings" "zones" {
  for_each      = var.node_groups
  location_type = "availability-zone"
  filter {
    name   = "instance-type"
    values = [each.value.instance_type]
  }
}

data "aws_eks_node_groups" "before" {
  for_each     = data.aws_eks_cluster.before
  cluster_name = each.key
}

data "aws_eks_node_group" "before" {
  for_each        = setintersection(try(data.aws_eks_node_groups.before[var.name].names, []), keys(var.node_groups))
  cluster_name    = var.name
  node_group_name = each.key
}

locals {
  efa_groups = { for name, group in var.node_groups : name => group if length(group.efa_cards) > 0 }

  offered_zones = { for name, group in var.node_groups :
    name => sort(setintersection(local.zones, data.aws_ec2_instance_type_offerings.zones[name].locations))
  }
  group_zones = { for name, group in var.node_groups : name => [
    for position, zone in local.offered_zones[name] : zone
    if group.zone != null ? zone == group.zone : position == 0 || length(group.efa_cards) == 0
  ] }

  # Going back to `desired` on every run would take nodes from running jobs. A tag remembers the last one applied.
  present_sizes = { for name, before in data.aws_eks_node_group.before :
    name => before.scaling_config[0].desired_size
    if lookup(before.tags, "mlt.dev/desired", "") == tostring(var.node_groups[name].desired)
  }

  taint_effects = { NoSchedule = "NO_SCHEDULE", PreferNoSchedule = "PREFER_NO_SCHEDULE", NoExecute = "NO_EXECUTE" }
  gpu_taint     = { key = "nvidia.com/gpu", value = "present", effect = "NoSchedule" }

  # The autoscaler knows the CPUs, memory and GPUs of a group with no nodes, and reads the rest from these tags.
  resource_tag = "k8s.io/cluster-autoscaler/node-template/resources"

  # EKS merges this with its own node configuration.
  use_local_nvme = <<-EOT
    MIME-Version: 1.0
    Content-Type: multipart/mixed; boundary="PART"

    --PART
    Content-Type: application/node.eks.aws

    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      instance:
        localStorage:
          strategy: RAID0

    --PART--
  EOT
}

resource "aws_placement_group" "efa" {
  for_each   = local.efa_groups
  name       = "${var.name}-${each.key}-${substr(sha256(jsonencode(terraform_data.placement[each.key].input)), 0, 6)}"
  strategy   = "cluster"
  depends_on = [aws_vpc.this]
}

# EFA traffic is not IP, so only a rule that names the group itself lets it through, in each direction.
resource "aws_security_group" "efa" {
  for_each    = local.efa_groups
  name        = "${var.name}-${each.key}-efa"
  description = "EFA between the nodes of one group"
  vpc_id      = aws_vpc.this.id

  ingress {
    protocol  = "-1"
    from_port = 0
    to_port   = 0
    self      = true
  }

  egress {
    protocol  = "-1"
    from_port = 0
    to_port   = 0
    self      = true
  }
}

resource "aws_launch_template" "node" {
  for_each  = var.node_groups
  name      = "${var.name}-${each.key}"
  user_data = each.value.local_nvme ? base64encode(local.use_local_nvme) : null

  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_type           = "gp3"
      volume_size           = each.value.disk_gib
      encrypted             = true
      delete_on_termination = true
    }
  }

  # One hop keeps pods from the node's own role.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  dynamic "placement" {
    for_each = length(each.value.efa_cards) > 0 ? [aws_placement_group.efa[each.key]] : []
    content {
      group_name = placement.value.name
    }
  }

  # Only the first interface has an address. With none listed, EKS adds the usual one.
  dynamic "network_interfaces" {
    for_each = length(each.value.efa_cards) > 0 ? distinct(concat([0], each.value.efa_cards)) : []
    iterator = card
    content {
      network_card_index    = card.value
      device_index          = card.value == 0 ? 0 : 1
      interface_type        = card.value > 0 ? "efa-only" : contains(each.value.efa_cards, 0) ? "efa" : "interface"
      security_groups       = [aws_eks_cluster.this.vpc_config[0].cluster_security_group_id, aws_security_group.efa[each.key].id]
      delete_on_termination = true
    }
  }

  dynamic "tag_specifications" {
    for_each = ["instance", "volume"]
    content {
      resource_type = tag_specifications.value
      tags          = merge(local.tags, { Name = "${var.name}-${each.key}" })
    }
  }

  depends_on = [aws_vpc.this]
}

# A group moves when one of these changes, and not when AWS starts to offer its type in another zone.
resource "terraform_data" "placement" {
  for_each = var.node_groups
  input    = [each.value.instance_type, each.value.zone, length(each.value.efa_cards) > 0]
}

resource "aws_eks_node_group" "this" {
  for_each        = var.node_groups
  cluster_name    = aws_eks_cluster.this.name
  node_group_name = each.key
  version         = aws_eks_cluster.this.version
  node_role_arn   = aws_iam_role.node.arn
  subnet_ids      = [for zone in local.group_zones[each.key] : aws_subnet.private[zone].id]
  instance_types  = [each.value.instance_type]
  capacity_type   = each.value.spot ? "SPOT" : "ON_DEMAND"
  ami_type        = each.value.accelerator == null ? "AL2023_x86_64_STANDARD" : "AL2023_x86_64_NVIDIA"

  launch_template {
    id      = aws_launch_template.node[each.key].id
    version = aws_launch_template.node[each.key].latest_version
  }

  scaling_config {
    min_size     = each.value.min
    max_size     = each.value.max
    desired_size = min(max(lookup(local.present_sizes, each.key, each.value.desired), each.value.min), each.value.max)
  }

  labels = merge(
    each.value.labels,
    { "mlt.dev/node-group" = each.key },
    each.value.accelerator == null ? {} : {
      "nvidia.com/gpu.present"        = "true"
      "k8s.amazonaws.com/accelerator" = each.value.accelerator
    },
  )

  dynamic "taint" {
    for_each = concat(each.value.taints, each.value.accelerator == null ? [] : [local.gpu_taint])
    content {
      key    = taint.value.key
      value  = taint.value.value
      effect = local.taint_effects[taint.value.effect]
    }
  }

  tags = merge(
    {
      "mlt.dev/desired" = each.value.desired
      # The kubelet keeps a tenth of the disk free.
      "${local.resource_tag}/ephemeral-storage" = "${floor(0.9 * coalesce(each.value.nvme_gb, each.value.disk_gib))}G"
    },
    length(each.value.efa_cards) == 0 ? {} : { "${local.resource_tag}/vpc.amazonaws.com/efa" = length(each.value.efa_cards) },
  )

  lifecycle {
    ignore_changes       = [subnet_ids]
    replace_triggered_by = [terraform_data.placement[each.key]]
    precondition {
      condition = length(local.group_zones[each.key]) > 0
      error_message = format(
        "AWS does not offer %s in %s. Zones of %s that have it: %s.", each.value.instance_type,
        coalesce(each.value.zone, var.region), var.region, coalesce(join(", ", local.offered_zones[each.key]), "none"),
      )
    }
  }

  depends_on = [
    aws_eks_addon.before_nodes,
    aws_iam_role_policy_attachment.node,
    aws_route.private,
    aws_route_table_association.private,
  ]
}
