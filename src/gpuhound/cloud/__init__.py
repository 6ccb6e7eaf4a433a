"""Settings, credentials and calls to Google. Its JSON ends here."""
