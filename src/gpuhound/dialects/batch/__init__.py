"""Batch job files."""
