"""Names, times and commands, as people type and read them."""
