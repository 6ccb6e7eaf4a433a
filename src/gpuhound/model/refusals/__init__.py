"""Google's errors: what each is, what it means, and what to do about it."""
