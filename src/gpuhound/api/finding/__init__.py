"""Where a GPU VM can be created."""
