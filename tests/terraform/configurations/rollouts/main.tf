# The stand-in makes no groups or node pools, so the state is made from the plan with later = false.
variable "later" { type = bool }

provider "google" {
  project = "acme-ml"
  zone    = "us-central1-a"
}

locals {
  templates = "https://www.googleapis.com/compute/v1/projects/acme-ml/global/instanceTemplates"
  cluster   = "projects/acme-ml/locations/us-central1/clusters/existing"
  zones     = ["us-central1-a", "us-central1-b"]
}

resource "google_compute_instance_group_manager" "grown" {
  name               = "grown"
  base_instance_name = "grown"
  target_size        = var.later ? 5 : 2
  version { instance_template = "${local.templates}/small" }
}

resource "google_compute_instance_group_manager" "rolled" {
  for_each           = toset(["PROACTIVE", "OPPORTUNISTIC"])
  name               = lower(each.key)
  base_instance_name = lower(each.key)
  target_size        = 2
  version { instance_template = "${local.templates}/${var.later ? "large" : "small"}" }
  update_policy {
    type            = each.key
    minimal_action  = "REPLACE"
    max_surge_fixed = 1
  }
}

resource "google_compute_instance_group_manager" "scaled" {
  name               = "scaled"
  base_instance_name = "scaled"
  target_size        = 1
  version { instance_template = "${local.templates}/small" }
}

resource "google_compute_autoscaler" "scaled" {
  count  = var.later ? 1 : 0
  name   = "scaled"
  target = google_compute_instance_group_manager.scaled.name
  autoscaling_policy {
    min_replicas = 3
    max_replicas = 6
  }
}

resource "google_container_node_pool" "grown" {
  name           = "grown"
  cluster        = local.cluster
  location       = "us-central1"
  node_locations = local.zones
  node_count     = var.later ? 3 : 1
  node_config { machine_type = "g2-standard-4" }
}

resource "google_container_node_pool" "driver" {
  name           = "driver"
  cluster        = local.cluster
  location       = "us-central1"
  node_locations = local.zones
  node_count     = 1
  node_config {
    machine_type = "g2-standard-4"
    guest_accelerator {
      type  = "nvidia-l4"
      count = 1
      gpu_driver_installation_config { gpu_driver_version = var.later ? "LATEST" : "DEFAULT" }
    }
  }
}

resource "google_container_node_pool" "same_name" {
  name           = "same-name"
  cluster        = local.cluster
  location       = "us-central1"
  node_locations = ["us-central1-a"]
  node_count     = 1
  node_config {
    machine_type = "a3-highgpu-2g"
    spot         = true
    dynamic "ephemeral_storage_local_ssd_config" {
      for_each = var.later ? [] : [4]
      content { local_ssd_count = ephemeral_storage_local_ssd_config.value }
    }
  }
  lifecycle { create_before_destroy = true }
}
