"""Questions that leave the machine type open."""
