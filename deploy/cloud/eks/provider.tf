# An EKS cluster that is ready for mlt. variables.tf has the settings, and outputs.tf what `mlt install` needs.
terraform {
  required_version = ">= 1.8"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

provider "aws" {
  region              = var.region
  allowed_account_ids = var.account == null ? null : [var.account]
  default_tags {
    tags = local.tags
  }
}

data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

locals {
  account = data.aws_caller_identity.current.account_id
  tags    = merge(var.tags, { "mlt.dev/cluster" = var.name })
}

# Says whose state this is. It is the first thing to be made and the last to go.
resource "terraform_data" "identity" {
  input = { name = var.name, region = var.region, account = local.account }
}
