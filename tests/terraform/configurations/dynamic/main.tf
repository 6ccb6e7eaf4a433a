provider "google" {
  project = "acme-ml"
  zone    = "us-central1-a"
}

# Its output is not known until apply.
resource "terraform_data" "late" {
  input = [1]
}

locals {
  vm_blocks = ["guest_accelerator", "scheduling", "reservation_affinity", "scratch_disk", "access_config", "none"]
  late      = terraform_data.late.output
}

resource "google_compute_instance" "vm" {
  for_each     = toset(local.vm_blocks)
  name         = replace(each.key, "_", "-")
  machine_type = each.key == "guest_accelerator" ? "n1-standard-4" : "g2-standard-4"
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface {
    network = "default"
    dynamic "access_config" {
      for_each = each.key == "access_config" ? local.late : []
      content {}
    }
  }
  dynamic "guest_accelerator" {
    for_each = each.key == "guest_accelerator" ? local.late : []
    content {
      type  = "nvidia-tesla-t4"
      count = 1
    }
  }
  dynamic "scheduling" {
    for_each = contains(["scheduling", "guest_accelerator"], each.key) ? local.late : [1]
    content { on_host_maintenance = "TERMINATE" }
  }
  dynamic "reservation_affinity" {
    for_each = each.key == "reservation_affinity" ? local.late : []
    content { type = "NO_RESERVATION" }
  }
  dynamic "scratch_disk" {
    for_each = each.key == "scratch_disk" ? local.late : []
    content { interface = "NVME" }
  }
}

resource "google_container_node_pool" "pool" {
  for_each   = toset(["guest_accelerator", "reservation_affinity", "autoscaling", "none"])
  name       = replace(each.key, "_", "-")
  cluster    = google_container_cluster.cluster["none"].id
  node_count = 1
  dynamic "autoscaling" {
    for_each = each.key == "autoscaling" ? local.late : []
    content { max_node_count = 4 }
  }
  node_config {
    machine_type = each.key == "guest_accelerator" ? "n1-standard-4" : "g2-standard-4"
    dynamic "guest_accelerator" {
      for_each = each.key == "guest_accelerator" ? local.late : []
      content {
        type  = "nvidia-tesla-t4"
        count = 1
      }
    }
    dynamic "reservation_affinity" {
      for_each = each.key == "reservation_affinity" ? local.late : []
      content { consume_reservation_type = "NO_RESERVATION" }
    }
  }
}

resource "google_container_cluster" "cluster" {
  for_each           = toset(["node_pool", "none"])
  name               = replace(each.key, "_", "-")
  initial_node_count = 1
  dynamic "node_pool" {
    for_each = each.key == "node_pool" ? local.late : []
    content {
      node_config { machine_type = "g2-standard-4" }
    }
  }
}

resource "google_compute_reservation" "held" {
  name = "held"
  zone = "us-central1-a"
  specific_reservation {
    count = 1
    instance_properties {
      machine_type = "n1-standard-4"
      dynamic "guest_accelerators" {
        for_each = local.late
        content {
          accelerator_type  = "nvidia-tesla-t4"
          accelerator_count = 1
        }
      }
    }
  }
}

resource "google_workbench_instance" "notebook" {
  name     = "notebook"
  location = "us-central1-a"
  gce_setup {
    machine_type = "n1-standard-4"
    dynamic "accelerator_configs" {
      for_each = local.late
      content {
        type       = "NVIDIA_TESLA_T4"
        core_count = 1
      }
    }
  }
}
