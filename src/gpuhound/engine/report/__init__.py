"""Listings, the report, and what `doctor` compares."""
