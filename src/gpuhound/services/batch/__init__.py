"""Google Batch."""
