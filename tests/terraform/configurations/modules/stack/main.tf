variable "name" {}
variable "machine" {}

module "template" {
  source  = "../template"
  machine = var.machine
}

locals { link = module.template.link }

module "group" {
  source   = "../group"
  name     = var.name
  template = local.link
}
