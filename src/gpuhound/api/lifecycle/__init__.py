"""A VM after its launch: starting, moving, stopping, deleting and connecting."""
