provider "google" {
  project = "acme-ml"
  zone    = "us-central1-a"
}

# Its output is not known until apply.
resource "terraform_data" "late" {
  input = { zone = "us-central1-b", machine = "g2-standard-4", platform = "Intel Cascade Lake", count = 1 }
}

variable "nothing" { default = null }
locals { platform = terraform_data.late.output.platform }

module "vm" {
  source = "./vm"
  for_each = {
    zone    = { zone = terraform_data.late.output.zone }
    machine = { machine = terraform_data.late.output.machine }
    count   = { machine = "n1-standard-4", gpus = [terraform_data.late.output.count] }
    block   = { machine = "n1-standard-4", gpus = range(terraform_data.late.output.count) }
  }
  name     = each.key
  settings = each.value
}

resource "google_compute_instance" "platform" {
  name             = "platform"
  machine_type     = "g2-standard-4"
  min_cpu_platform = local.platform
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
}

resource "google_compute_instance" "harmless" {
  name             = "harmless-${terraform_data.late.id}"
  machine_type     = "g2-standard-4"
  min_cpu_platform = var.nothing
  metadata         = { id = terraform_data.late.id }
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = terraform_data.late.id }
  scheduling {
    on_host_maintenance         = "TERMINATE"
    instance_termination_action = "STOP"
    termination_time            = timeadd(timestamp(), "8h")
  }
}
