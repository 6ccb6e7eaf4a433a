variable "name" {}
variable "template" {}

resource "google_compute_instance_group_manager" "this" {
  name               = var.name
  base_instance_name = var.name
  target_size        = 1
  version { instance_template = var.template }
}
