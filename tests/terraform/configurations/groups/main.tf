provider "google" {
  project = "acme-ml"
  region  = "us-central1"
  zone    = "us-central1-a"
}

resource "google_compute_instance_template" "gpu" {
  for_each     = { l4 = "g2-standard-4", a100 = "a2-highgpu-1g", h100 = "a3-highgpu-8g" }
  name_prefix  = "${each.key}-"
  machine_type = each.value
  disk {
    source_image = "debian-cloud/debian-12"
    disk_size_gb = 60
    disk_type    = "pd-balanced"
  }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
}

resource "google_compute_region_instance_template" "unscheduled" {
  name         = "unscheduled"
  machine_type = "g2-standard-4"
  disk { source_image = "debian-cloud/debian-12" }
  network_interface { network = "default" }
}

resource "google_compute_instance_group_manager" "train" {
  name               = "train"
  base_instance_name = "train"
  target_size        = 2
  version { instance_template = google_compute_instance_template.gpu["h100"].id }
}

resource "google_compute_instance_group_manager" "unscheduled" {
  name               = "unscheduled"
  base_instance_name = "unscheduled"
  target_size        = 1
  version { instance_template = google_compute_region_instance_template.unscheduled.id }
}

resource "google_compute_instance_group_manager" "canary" {
  name               = "canary"
  base_instance_name = "canary"
  target_size        = 5
  version { instance_template = google_compute_instance_template.gpu["l4"].id }
  version {
    instance_template = google_compute_instance_template.gpu["a100"].id
    target_size { percent = 30 }
  }
}

resource "google_compute_instance_group_manager" "existing_template" {
  name                = "existing-template"
  base_instance_name  = "existing-template"
  target_size         = 2
  target_stopped_size = 1
  version { instance_template = "projects/acme-ml/global/instanceTemplates/existing" }
}

resource "google_compute_region_instance_group_manager" "serve" {
  name                      = "serve"
  base_instance_name        = "serve"
  distribution_policy_zones = ["us-central1-a", "us-central1-b"]
  version { instance_template = google_compute_instance_template.gpu["l4"].self_link_unique }
}

resource "google_compute_region_autoscaler" "serve" {
  name   = "serve"
  target = google_compute_region_instance_group_manager.serve.id
  autoscaling_policy {
    min_replicas = 4
    max_replicas = 10
  }
}

resource "google_compute_region_instance_group_manager" "shaped" {
  for_each                         = toset(["EVEN", "ANY"])
  name                             = lower(each.key)
  base_instance_name               = lower(each.key)
  target_size                      = 2
  distribution_policy_zones        = ["us-central1-a", "us-central1-f"]
  distribution_policy_target_shape = each.key
  version { instance_template = google_compute_instance_template.gpu["l4"].id }
}

resource "google_compute_region_instance_group_manager" "flexible" {
  name                             = "flexible"
  base_instance_name               = "flexible"
  target_size                      = 1
  distribution_policy_target_shape = "ANY_SINGLE_ZONE"
  version { instance_template = google_compute_instance_template.gpu["l4"].id }
  instance_flexibility_policy {
    instance_selections {
      name          = "first"
      rank          = 1
      machine_types = ["a2-highgpu-1g"]
    }
    instance_selections {
      name          = "second"
      rank          = 2
      machine_types = ["g2-standard-8"]
    }
  }
}

resource "google_compute_instance_group_manager" "queue" {
  name               = "queue"
  base_instance_name = "queue"
  version { instance_template = google_compute_instance_template.gpu["h100"].id }
  instance_lifecycle_policy { default_action_on_failure = "DO_NOTHING" }
}

resource "google_compute_resize_request" "burst" {
  for_each               = { planned = google_compute_instance_group_manager.queue.name, elsewhere = "elsewhere" }
  name                   = each.key
  instance_group_manager = each.value
  resize_by              = 3
  requested_run_duration { seconds = 7200 }
}

resource "google_compute_instance_from_template" "larger" {
  name                     = "larger"
  machine_type             = "g2-standard-24"
  source_instance_template = google_compute_instance_template.gpu["l4"].id
}
