provider "google" {
  project = "acme-ml"
  zone    = "us-central1-a"
}

resource "google_compute_network" "lab" {
  name                    = "lab"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "lab" {
  name          = "lab"
  region        = "us-central1"
  network       = google_compute_network.lab.id
  ip_cidr_range = "10.1.0.0/24"
}

resource "google_service_account" "lab" {
  account_id = "lab-runner"
}

resource "google_compute_image" "lab" {
  name         = "lab-1"
  family       = "lab"
  source_image = "debian-cloud/debian-12"
}

resource "google_compute_reservation" "lab" {
  name                          = "lab"
  zone                          = "us-central1-a"
  specific_reservation_required = true
  specific_reservation {
    count = 2
    instance_properties {
      machine_type = "g2-standard-8"
      guest_accelerators {
        accelerator_type  = "nvidia-l4"
        accelerator_count = 1
      }
    }
  }
}

resource "google_compute_instance" "consumer" {
  count        = 3
  name         = "consumer-${count.index}"
  machine_type = "g2-standard-8"
  boot_disk {
    initialize_params { image = count.index == 0 ? google_compute_image.lab.name : "acme-ml/lab" }
  }
  network_interface { subnetwork = google_compute_subnetwork.lab.name }
  service_account {
    email  = "${google_service_account.lab.account_id}@acme-ml.iam.gserviceaccount.com"
    scopes = ["cloud-platform"]
  }
  scheduling { on_host_maintenance = "TERMINATE" }
  reservation_affinity {
    type = "SPECIFIC_RESERVATION"
    specific_reservation {
      key    = "compute.googleapis.com/reservation-name"
      values = [google_compute_reservation.lab.name]
    }
  }
}

resource "google_compute_instance" "by_id" {
  name         = "by-id"
  machine_type = "g2-standard-8"
  boot_disk {
    initialize_params { image = google_compute_image.lab.self_link }
  }
  network_interface { subnetwork = google_compute_subnetwork.lab.id }
  scheduling { on_host_maintenance = "TERMINATE" }
  reservation_affinity {
    type = "SPECIFIC_RESERVATION"
    specific_reservation {
      key    = "compute.googleapis.com/reservation-name"
      values = [google_compute_reservation.lab.id]
    }
  }
}

resource "google_compute_instance_template" "t4" {
  name         = "t4"
  machine_type = "n1-standard-8"
  guest_accelerator {
    type  = "nvidia-tesla-t4"
    count = 1
  }
  disk { source_image = "debian-cloud/debian-12" }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
}

resource "google_compute_reservation" "automatic" {
  name = "automatic"
  zone = "us-central1-a"
  specific_reservation {
    count                    = 2
    source_instance_template = google_compute_instance_template.t4.self_link
  }
}

resource "google_compute_instance_from_template" "t4" {
  name                     = "t4"
  source_instance_template = google_compute_instance_template.t4.id
}
