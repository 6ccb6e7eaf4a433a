"""What only the commands that change a project need of Compute Engine."""
