"""JSON and YAML text that can be read as data, and changed without disturbing the rest."""
