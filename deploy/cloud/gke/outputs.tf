locals {
  endpoint = "https://${google_container_cluster.this.endpoint}"
}

output "name" {
  value = google_container_cluster.this.name
}

output "endpoint" {
  value = local.endpoint
}

output "subnets" {
  description = "The nodes' subnets."
  value       = [google_compute_subnetwork.nodes.id]
}

output "store" {
  description = "For `mlt install --store`."
  value       = "gs://${google_storage_bucket.store.name}"
}

output "addons" {
  description = "For `mlt install --with`. GKE has its own autoscaler, device plugin and disk driver."
  value       = var.addons
}

output "registry" {
  description = "Where mlt's image goes, and how to sign in there."
  value = {
    repository       = "${var.region}-docker.pkg.dev/${var.project}/${google_artifact_registry_repository.mlt.repository_id}/mlt"
    user             = "oauth2accesstoken"
    password_command = ["gcloud", "auth", "print-access-token"]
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
      server                     = local.endpoint
      certificate-authority-data = google_container_cluster.this.master_auth[0].cluster_ca_certificate
    } }]
    users = [{ name = var.name, user = { exec = {
      apiVersion         = "client.authentication.k8s.io/v1beta1"
      command            = "gke-gcloud-auth-plugin"
      provideClusterInfo = true
    } } }]
  })
}
