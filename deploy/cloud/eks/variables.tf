variable "name" {
  description = "The cluster's name."
  type        = string
  validation {
    condition     = can(regex("^[a-z]([-a-z0-9]{0,30}[a-z0-9])?$", var.name))
    error_message = "A name has up to 32 lower-case letters, digits and dashes."
  }
}

variable "region" {
  description = "Such as us-west-2."
  type        = string
}

variable "account" {
  description = "If set, credentials for any other AWS account are refused."
  type        = string
  default     = null
}

variable "kubernetes_version" {
  description = "Such as 1.35."
  type        = string
}

variable "node_groups" {
  description = "By name. The one named system runs the add-ons and mlt's operator."
  type = map(object({
    instance_type = string
    min           = number
    desired       = number # applied when it changes; in between, the size is the autoscaler's
    max           = number
    accelerator   = optional(string) # such as nvidia-l4; selects the NVIDIA image and taints the nodes
    labels        = optional(map(string), {})
    taints        = optional(list(object({ key = string, value = optional(string, ""), effect = string })), [])
    disk_gib      = optional(number, 200)
    local_nvme    = optional(bool, false) # images and emptyDir volumes go on the instance's own disks
    nvme_gb       = optional(number)      # their size, for scaling from zero
    spot          = optional(bool, false)
    zone          = optional(string)
    efa_cards     = optional(list(number), []) # the network cards that get an EFA interface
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
  description = "The network's addresses, a /16."
  type        = string
  default     = "10.0.0.0/16"
}

variable "allowed_networks" {
  description = "Who can reach the API server from outside. Empty means anyone; all need credentials."
  type        = list(string)
  default     = []
}

variable "tags" {
  description = "For every resource."
  type        = map(string)
  default     = {}
}
