# Without force_destroy, a bucket that holds anything outlives `tofu destroy`, and the next apply uses it again.
resource "aws_s3_bucket" "store" {
  bucket     = "mlt-${var.name}-${substr(sha256("${local.account}/${var.region}"), 0, 10)}"
  depends_on = [terraform_data.identity]
}

resource "aws_s3_bucket_public_access_block" "store" {
  bucket                  = aws_s3_bucket.store.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
  skip_destroy            = true # a bucket that is kept stays private
}

resource "aws_s3_bucket_server_side_encryption_configuration" "store" {
  bucket = aws_s3_bucket.store.id
  rule {
    apply_server_side_encryption_by_default {
      sse_algorithm = "AES256"
    }
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "store" {
  bucket = aws_s3_bucket.store.id
  rule {
    id     = "abort-unfinished-uploads"
    status = "Enabled"
    filter {}
    abort_incomplete_multipart_upload {
      days_after_initiation = 7
    }
  }
}

resource "aws_iam_role" "team" {
  for_each           = toset(var.teams)
  name               = "${substr("${var.name}-${each.key}", 0, 55)}-${substr(sha256("${local.role_prefix}/${each.key}"), 0, 8)}"
  assume_role_policy = local.trust_pods
}

locals {
  data_bucket_arns = [for bucket in var.data_buckets : "arn:${data.aws_partition.current.partition}:s3:::${bucket}"]
}

resource "aws_iam_role_policy" "team" {
  for_each = aws_iam_role.team
  name     = "use-buckets"
  role     = each.value.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [
        {
          Effect   = "Allow"
          Action   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload", "s3:ListMultipartUploadParts"]
          Resource = "${aws_s3_bucket.store.arn}/${each.key}/*"
        },
        {
          # Also makes a GET of a missing key there answer "not found" instead of "forbidden".
          Effect    = "Allow"
          Action    = "s3:ListBucket"
          Resource  = aws_s3_bucket.store.arn
          Condition = { StringLike = { "s3:prefix" = "${each.key}/*" } }
        },
        {
          # IAM cannot limit this one to a prefix.
          Effect   = "Allow"
          Action   = "s3:ListBucketMultipartUploads"
          Resource = aws_s3_bucket.store.arn
        },
      ],
      [for arn in local.data_bucket_arns : {
        Effect   = "Allow"
        Action   = ["s3:GetObject", "s3:ListBucket"]
        Resource = [arn, "${arn}/*"]
      }],
    )
  })
}

resource "aws_eks_pod_identity_association" "team" {
  for_each        = aws_iam_role.team
  cluster_name    = aws_eks_cluster.this.name
  namespace       = each.key
  service_account = "mlt"
  role_arn        = each.value.arn
}

# Holds only mlt's image, so it goes with the cluster.
resource "aws_ecr_repository" "mlt" {
  name         = "${var.name}/mlt"
  force_delete = true
  depends_on   = [aws_iam_role.cluster]
}
