"""The checks that apply whoever makes the VMs, a file for each topic."""
