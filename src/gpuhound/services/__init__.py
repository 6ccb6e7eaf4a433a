"""Who makes the VMs: a module for each service, with its defaults and its own checks."""
