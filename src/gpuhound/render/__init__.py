"""A module per output format or view."""
