"""Planning a launch, and telling what came of it."""
