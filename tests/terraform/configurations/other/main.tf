provider "google" { project = "acme-ml" }

resource "google_workbench_instance" "notebook" {
  name     = "notebook"
  location = "us-central1-a"
  gce_setup {
    machine_type      = "n1-standard-8"
    disable_public_ip = true
    accelerator_configs {
      type       = "NVIDIA_TESLA_T4"
      core_count = 2
    }
    data_disks {
      disk_type    = "PD_SSD"
      disk_size_gb = 300
    }
  }
}

resource "google_cloud_run_v2_service" "service" {
  for_each = { gpu = ["nvidia-l4"], cpu = [] }
  name     = each.key
  location = "us-central1"
  template {
    containers { image = "model-server" }
    dynamic "node_selector" {
      for_each = each.value
      content { accelerator = node_selector.value }
    }
  }
}

resource "google_dataproc_cluster" "spark" {
  name   = "spark"
  region = "us-central1"
  cluster_config {
    worker_config { machine_type = "g2-standard-8" }
  }
}

resource "google_colab_runtime_template" "no_vms" {
  display_name = "no-vms"
  location     = "us-central1"
  machine_spec {
    machine_type      = "n1-standard-4"
    accelerator_type  = "NVIDIA_TESLA_T4"
    accelerator_count = 1
  }
}
