"""Planning reservations and future reservations, and changes to them."""
