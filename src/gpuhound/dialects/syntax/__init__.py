"""What dialects are made of: JSON and YAML, shell words, and flags."""
