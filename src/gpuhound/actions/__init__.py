"""What spends money or changes a project: plan, then apply."""
