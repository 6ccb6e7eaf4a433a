provider "google" {
  project = "acme-ml"
  zone    = "us-central1-a"
}

provider "google" {
  alias   = "lab"
  project = "acme-lab"
  zone    = "us-central1-b"
}

locals { machines = { "l4.small" = "g2-standard-4", a100 = "a2-highgpu-1g" } }

module "template" {
  source   = "./template"
  for_each = local.machines
  machine  = each.value
}

module "by_key" {
  source   = "./group"
  for_each = local.machines
  name     = "by-key-${replace(each.key, ".", "-")}"
  template = module.template[each.key].link
}

module "named" {
  source   = "./group"
  name     = "named"
  template = module.template["a100"].link
}

module "either" {
  source   = "./group"
  name     = "either"
  template = length(local.machines) > 1 ? module.template["a100"].link : module.template["l4.small"].link
}

module "stack" {
  source    = "./stack"
  count     = 2
  providers = { google = google.lab }
  name      = "stack-${count.index}"
  machine   = ["g2-standard-8", "g2-standard-24"][count.index]
}
