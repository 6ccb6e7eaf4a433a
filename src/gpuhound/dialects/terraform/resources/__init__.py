"""From each type of resource that takes quota to its workloads."""
