"""`check` and `submit`."""
