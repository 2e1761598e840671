resource "aws_eks_cluster" "this" {
  name                          = var.name
  version                       = var.kubernetes_version
  role_arn                      = aws_iam_role.cluster.arn
  bootstrap_self_managed_addons = false

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }

  vpc_config {
    subnet_ids              = [for zone in slice(local.zones, 0, 2) : aws_subnet.private[zone].id]
    endpoint_private_access = true
    endpoint_public_access  = true
    public_access_cidrs     = coalescelist(var.allowed_networks, ["0.0.0.0/0"])
  }

  lifecycle {
    ignore_changes = [bootstrap_self_managed_addons] # an import cannot tell it, and would replace the cluster
  }

  depends_on = [aws_iam_role_policy_attachment.cluster]
}

# The cluster as it is before this run.
data "aws_eks_clusters" "before" {}

data "aws_eks_cluster" "before" {
  for_each = setintersection(data.aws_eks_clusters.before.names, [var.name])
  name     = each.key
}

# Add-ons start at EKS's default version, and move only when Kubernetes does.
data "aws_eks_addon_version" "upgrade" {
  for_each = toset([
    for addon in ["vpc-cni", "kube-proxy", "eks-pod-identity-agent", "coredns", "aws-ebs-csi-driver"] : addon
    if try(data.aws_eks_cluster.before[var.name].version != var.kubernetes_version, false)
  ])
  addon_name         = each.key
  kubernetes_version = var.kubernetes_version
}

# A node is not ready without these.
resource "aws_eks_addon" "before_nodes" {
  for_each = {
    vpc-cni                = jsonencode({ enableNetworkPolicy = "true" })
    kube-proxy             = null
    eks-pod-identity-agent = null
  }
  cluster_name         = aws_eks_cluster.this.name
  addon_name           = each.key
  addon_version        = try(data.aws_eks_addon_version.upgrade[each.key].version, null)
  configuration_values = each.value
}

resource "aws_eks_addon" "coredns" {
  cluster_name  = aws_eks_cluster.this.name
  addon_name    = "coredns"
  addon_version = try(data.aws_eks_addon_version.upgrade["coredns"].version, null)
  depends_on    = [aws_eks_node_group.this]
}

resource "aws_eks_addon" "ebs" {
  cluster_name         = aws_eks_cluster.this.name
  addon_name           = "aws-ebs-csi-driver"
  addon_version        = try(data.aws_eks_addon_version.upgrade["aws-ebs-csi-driver"].version, null)
  configuration_values = jsonencode({ controller = { extraVolumeTags = local.tags } })

  pod_identity_association {
    service_account = "ebs-csi-controller-sa"
    role_arn        = aws_iam_role.ebs.arn
  }

  depends_on = [aws_eks_addon.coredns, aws_iam_role_policy_attachment.ebs]
}
