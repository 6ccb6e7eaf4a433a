"""What Google does with a request: quota, stock, reservations and life cycles. No HTTP here."""
