# The test adds what `find --emit terraform` writes.
provider "google" {}
