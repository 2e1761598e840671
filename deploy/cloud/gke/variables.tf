variable "name" {
  description = "The cluster's name."
  type        = string
  validation {
    condition     = can(regex("^[a-z]([-a-z0-9]{0,30}[a-z0-9])?$", var.name))
    error_message = "A name has up to 32 lower-case letters, digits and dashes."
  }
}

variable "project" {
  description = "The project's ID."
  type        = string
}

variable "region" {
  description = "Such as us-central1."
  type        = string
}

variable "kubernetes_version" {
  description = "The oldest version to run, such as 1.35. The regular release channel upgrades it."
  type        = string
  default     = null
}

variable "node_groups" {
  description = "Node pools by name. The one named system runs the add-ons and mlt's operator."
  type = map(object({
    instance_type = string
    min           = number
    desired       = number # only the first size; from then on it is the autoscaler's
    max           = number
    accelerator   = optional(string) # such as nvidia-l4
    gpu_count     = optional(number, 1)
    labels        = optional(map(string), {})
    taints        = optional(list(object({ key = string, value = optional(string, ""), effect = string })), [])
    disk_gib      = optional(number, 200)
    local_ssds    = optional(number, 0) # images and emptyDir volumes go on these
    spot          = optional(bool, false)
    zone          = optional(string) # by default the first that offers the machine type
  }))
  validation {
    condition     = try(var.node_groups.system.min > 0, false)
    error_message = "A group named system must have at least one node."
  }
  validation {
    condition     = alltrue([for group in var.node_groups : group.min <= group.desired && group.desired <= group.max])
    error_message = "Each group needs min <= desired <= max."
  }
}

variable "teams" {
  description = "Namespaces. The service account mlt of each may use the bucket below the namespace's name."
  type        = list(string)
  default     = ["default"]
}

variable "addons" {
  description = "Passed on in the output of the same name."
  type        = list(string)
  default     = []
}

variable "data_buckets" {
  description = "Other buckets, which every team may read."
  type        = list(string)
  default     = []
}

variable "cidr" {
  description = "The addresses of the nodes, a /16. GKE finds a range for the pods."
  type        = string
  default     = "10.0.0.0/16"
}

variable "allowed_networks" {
  description = "Who can reach the API server from outside. Empty means anyone; all need credentials."
  type        = list(string)
  default     = []
}

variable "tags" {
  description = "Labels for every resource that takes them."
  type        = map(string)
  default     = {}
}
