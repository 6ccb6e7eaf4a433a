# Each case has a project of its own, so that one apply tries them all.
variable "vms" { type = any }
variable "reservations" { type = any }

resource "google_compute_reservation" "this" {
  for_each                      = var.reservations
  project                       = split("/", each.key)[0]
  name                          = split("/", each.key)[1]
  zone                          = try(each.value.zone, "us-central1-a")
  specific_reservation_required = try(each.value.specific, true)
  specific_reservation {
    count = each.value.count
    instance_properties {
      machine_type = try(each.value.machine, "g2-standard-4")
      guest_accelerators {
        accelerator_type  = "nvidia-l4"
        accelerator_count = 1
      }
    }
  }
}

resource "google_compute_instance" "this" {
  for_each       = var.vms
  project        = split("/", each.key)[0]
  name           = split("/", each.key)[1]
  zone           = try(each.value.zone, "us-central1-a")
  machine_type   = try(each.value.machine, "g2-standard-4")
  desired_status = try(each.value.status, "RUNNING")

  metadata_startup_script = try(each.value.script, null)
  dynamic "guest_accelerator" {
    for_each = try([each.value.t4], [])
    content {
      type  = "nvidia-tesla-t4"
      count = guest_accelerator.value
    }
  }
  boot_disk {
    initialize_params {
      image = try(each.value.image, "debian-cloud/debian-12")
      size  = try(each.value.disk_gb, null)
      type  = try(each.value.disk_type, null)
    }
  }
  network_interface {
    subnetwork         = try(each.value.subnet, "default")
    subnetwork_project = split("/", each.key)[0]
    access_config {}
  }
  dynamic "scheduling" {
    for_each = try(each.value.scheduling, [{ on_host_maintenance = "TERMINATE" }])
    content {
      on_host_maintenance = try(scheduling.value.on_host_maintenance, null)
      provisioning_model  = try(scheduling.value.provisioning_model, null)
      preemptible         = try(scheduling.value.preemptible, null)
      automatic_restart   = try(scheduling.value.automatic_restart, null)
    }
  }
  dynamic "reservation_affinity" {
    for_each = try([each.value.reservation], [])
    content {
      type = "SPECIFIC_RESERVATION"
      specific_reservation {
        key    = "compute.googleapis.com/reservation-name"
        values = [reservation_affinity.value]
      }
    }
  }
  depends_on = [google_compute_reservation.this]
}
