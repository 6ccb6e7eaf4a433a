variable "name" {}
variable "settings" {}

resource "google_compute_instance" "this" {
  name         = var.name
  zone         = lookup(var.settings, "zone", "us-central1-a")
  machine_type = lookup(var.settings, "machine", "g2-standard-4")
  dynamic "guest_accelerator" {
    for_each = lookup(var.settings, "gpus", [])
    content {
      type  = "nvidia-tesla-t4"
      count = guest_accelerator.value
    }
  }
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
}
