variable "password" {
  default   = "SECRET-in-a-variable"
  sensitive = true
}

provider "google" {
  project = "acme-ml"
  zone    = "us-central1-a"
}

resource "google_compute_instance" "trainer" {
  count        = 3
  name         = "trainer-${count.index}"
  machine_type = "g2-standard-8"
  description  = "SECRET-in-a-description"
  metadata     = { password = var.password, token = "SECRET-in-metadata" }
  labels       = { owner = "secret-in-a-label" }

  metadata_startup_script = "echo SECRET-in-a-script"
  boot_disk {
    disk_encryption_key_raw = "SECRET-in-a-key"
    initialize_params {
      image = "debian-cloud/debian-12"
      size  = 100
    }
  }
  network_interface {
    network = "default"
    access_config {}
  }
  scheduling { on_host_maintenance = "TERMINATE" }
}

resource "google_compute_instance" "unscheduled" {
  for_each     = { bundled = "a2-highgpu-1g", attached = "n1-standard-4" }
  name         = "unscheduled-${each.key}"
  machine_type = each.value
  dynamic "guest_accelerator" {
    for_each = each.key == "attached" ? [1] : []
    content {
      type  = "nvidia-tesla-t4"
      count = 1
    }
  }
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = "default" }
}

resource "google_compute_instance" "spot" {
  name         = "spot"
  project      = "acme-lab"
  zone         = "us-east1-c"
  machine_type = "n1-highmem-4"
  guest_accelerator {
    type  = "nvidia-tesla-t4"
    count = 2
  }
  scratch_disk { interface = "NVME" }
  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
      type  = "pd-ssd"
      size  = 50
    }
  }
  network_interface { network = "default" }
  scheduling {
    provisioning_model = "SPOT"
    preemptible        = true
    automatic_restart  = false
  }
}

resource "google_compute_instance" "web" {
  name         = "web"
  machine_type = "n1-standard-16"
  guest_accelerator {
    type  = "nvidia-tesla-t4"
    count = 0
  }
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = "default" }
}

resource "google_compute_disk" "data" {
  name = "data"
  type = "pd-ssd"
  size = 400
}

resource "google_compute_region_disk" "mirror" {
  name          = "mirror"
  region        = "us-central1"
  type          = "pd-balanced"
  size          = 200
  replica_zones = ["us-central1-a", "us-central1-b"]
}

resource "google_storage_bucket" "models" {
  name     = "secret-in-a-bucket"
  location = "US"
}
