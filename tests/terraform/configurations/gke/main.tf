variable "project" { default = "acme-ml" }

provider "google" {
  project = var.project
  region  = "us-central1"
}

resource "google_container_cluster" "main" {
  name                     = "main"
  location                 = "us-central1"
  node_locations           = ["us-central1-a", "us-central1-b", "us-central1-c"]
  initial_node_count       = 1
  remove_default_node_pool = true
}

resource "google_container_node_pool" "l4" {
  name       = "l4"
  cluster    = google_container_cluster.main.id
  node_count = 1
  node_config { machine_type = "g2-standard-8" }
}

resource "google_container_node_pool" "cpu" {
  name       = "cpu"
  cluster    = google_container_cluster.main.name
  location   = "us-central1"
  node_count = 3
  node_config { machine_type = "n1-standard-8" }
}

resource "google_container_node_pool" "scaled" {
  name           = "scaled"
  cluster        = google_container_cluster.main.id
  node_locations = ["us-central1-a", "us-central1-b"]
  autoscaling {
    min_node_count = 0
    max_node_count = 4
  }
  node_config {
    machine_type = "n1-standard-4"
    spot         = true
    guest_accelerator {
      type  = "nvidia-tesla-t4"
      count = 1
    }
  }
}

resource "google_container_node_pool" "no_machine" {
  name       = "no-machine"
  cluster    = google_container_cluster.main.id
  node_count = 1
  node_config {
    guest_accelerator {
      type  = "nvidia-tesla-t4"
      count = 1
    }
  }
}

resource "google_container_node_pool" "two_counts" {
  name               = "two-counts"
  cluster            = google_container_cluster.main.id
  node_count         = 1
  initial_node_count = 1
  node_config { machine_type = "g2-standard-8" }
}

resource "google_container_node_pool" "queued" {
  name           = "queued"
  cluster        = google_container_cluster.main.id
  node_locations = ["us-central1-a"]
  queued_provisioning { enabled = true }
  autoscaling {
    total_min_node_count = 0
    total_max_node_count = 2
    location_policy      = "ANY"
  }
  node_config { machine_type = "g2-standard-8" }
}

resource "google_container_node_pool" "reserved" {
  for_each       = { plain = "lab", block = "lab/reservationBlocks/lab-block-0001" }
  name           = each.key
  cluster        = google_container_cluster.main.id
  node_locations = ["us-central1-b"]
  node_count     = 3
  node_config {
    machine_type = "a2-highgpu-1g"
    reservation_affinity {
      consume_reservation_type = "SPECIFIC_RESERVATION"
      key                      = "compute.googleapis.com/reservation-name"
      values                   = [each.value]
    }
  }
}

resource "google_container_node_pool" "existing_cluster" {
  name       = "existing-cluster"
  cluster    = "projects/acme-ml/locations/us-east1/clusters/existing"
  node_count = 1
  node_config { machine_type = "a2-highgpu-1g" }
}

resource "google_container_cluster" "zonal" {
  name           = "zonal"
  location       = "us-central1-a"
  node_locations = ["us-central1-b"]
  private_cluster_config { enable_private_nodes = true }
  node_pool {
    name       = "l4"
    node_count = 2
    node_config { machine_type = "g2-standard-4" }
  }
}

resource "google_container_cluster" "autopilot" {
  name             = "autopilot"
  location         = "us-central1"
  enable_autopilot = true
}
