# Applied with later = false, and then planned with later = true.
variable "later" { type = bool }

provider "google" {
  project = "acme-ml"
  zone    = "us-central1-a"
}

locals {
  before = { relabelled = {}, resized = {}, unstoppable = {}, replaced = {}, started = { status = "TERMINATED" }, stopped = {}, deleted = {} }
  after = {
    relabelled  = { team = "speech" }
    resized     = { machine = "g2-standard-24", stoppable = "true" }
    unstoppable = { machine = "g2-standard-8" }
    replaced    = { description = "again" }
    started     = {}
    stopped     = { status = "TERMINATED" }
    added       = {}
  }
}

resource "google_compute_instance" "vm" {
  for_each                  = var.later ? tomap(local.after) : tomap(local.before)
  name                      = each.key
  machine_type              = lookup(each.value, "machine", "g2-standard-4")
  desired_status            = lookup(each.value, "status", "RUNNING")
  allow_stopping_for_update = lookup(each.value, "stoppable", null)
  metadata_startup_script   = lookup(each.value, "description", "SECRET-in-the-state")
  labels                    = { team = lookup(each.value, "team", "vision") }
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
}

resource "google_compute_instance" "overlapping" {
  name         = var.later ? "overlapping-2" : "overlapping-1"
  machine_type = "g2-standard-4"
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
  lifecycle { create_before_destroy = true }
}

resource "google_compute_reservation" "held" {
  for_each                      = toset(["grown", "retargeted"])
  name                          = each.key
  zone                          = "us-central1-a"
  specific_reservation_required = !(var.later && each.key == "retargeted")
  specific_reservation {
    count = var.later && each.key == "grown" ? 3 : 1
    instance_properties {
      machine_type = "a2-highgpu-1g"
      guest_accelerators {
        accelerator_type  = "nvidia-tesla-a100"
        accelerator_count = 1
      }
    }
  }
}
