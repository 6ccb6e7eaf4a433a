variable "machine" {}
variable "platform" { default = null }

resource "google_compute_instance_template" "this" {
  name_prefix      = "module-"
  machine_type     = var.machine
  min_cpu_platform = var.platform
  disk { source_image = "debian-cloud/debian-12" }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
}

output "link" { value = google_compute_instance_template.this.self_link }
