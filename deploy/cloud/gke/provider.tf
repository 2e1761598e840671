# A GKE cluster that is ready for mlt. variables.tf has the settings, and outputs.tf what `mlt install` needs.
terraform {
  required_version = ">= 1.8"
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

provider "google" {
  project        = var.project
  region         = var.region
  default_labels = local.labels
}

locals {
  labels = merge(var.tags, { mlt-cluster = var.name })
  # For names that must be unique beyond the region.
  suffix = substr(sha256("${var.project}/${var.region}/${var.name}"), 0, 8)
}

# Says whose state this is. It is the first thing to be made and the last to go.
resource "terraform_data" "identity" {
  input = { name = var.name, region = var.region, project = var.project }
}

resource "google_project_service" "this" {
  for_each           = toset(["artifactregistry", "compute", "container", "iam"])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false # others in the project may use them
  depends_on         = [terraform_data.identity]
}
