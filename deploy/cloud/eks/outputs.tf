output "name" {
  value = aws_eks_cluster.this.name
}

output "endpoint" {
  value = aws_eks_cluster.this.endpoint
}

output "subnets" {
  description = "The nodes' subnets."
  value       = [for subnet in aws_subnet.private : subnet.id]
}

output "store" {
  description = "For `mlt install --store`."
  value       = "s3://${aws_s3_bucket.store.bucket}"
}

output "addons" {
  description = "What the cluster needs, then those asked for, for `mlt install --with`."
  value = concat(
    ["ebs", "autoscaler:cluster=${var.name},region=${var.region},kubernetes=${var.kubernetes_version}"],
    anytrue([for group in var.node_groups : group.accelerator != null]) ? ["nvidia:discovery=false"] : [],
    length(local.efa_groups) > 0 ? ["efa"] : [],
    var.addons,
  )
}

output "registry" {
  description = "Where mlt's image goes, and how to sign in there."
  value = {
    repository       = aws_ecr_repository.mlt.repository_url
    user             = "AWS"
    password_command = ["aws", "ecr", "get-login-password", "--region", var.region]
  }
}

output "kubeconfig" {
  description = "A whole kubeconfig file. It holds no secret."
  value = jsonencode({
    apiVersion      = "v1"
    kind            = "Config"
    current-context = var.name
    contexts        = [{ name = var.name, context = { cluster = var.name, user = var.name } }]
    clusters = [{ name = var.name, cluster = {
      server                     = aws_eks_cluster.this.endpoint
      certificate-authority-data = aws_eks_cluster.this.certificate_authority[0].data
    } }]
    users = [{ name = var.name, user = { exec = {
      apiVersion = "client.authentication.k8s.io/v1beta1"
      command    = "aws"
      args       = ["eks", "get-token", "--cluster-name", var.name, "--region", var.region, "--output", "json"]
    } } }]
  })
}

output "account" {
  value = local.account
}
