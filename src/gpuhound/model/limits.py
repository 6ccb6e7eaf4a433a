"""Limits that more than one layer needs."""

MOST_INPUT_BYTES = 200 * 2**20
"""That of a Terraform plan. Other kinds of input have lower ones."""
