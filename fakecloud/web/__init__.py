"""What all of Google's APIs share: HTTP, routes, pages, filters, field masks and faults."""
