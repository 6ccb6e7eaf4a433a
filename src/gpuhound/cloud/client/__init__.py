"""How a request reaches Google: settings, credentials, HTTP, retries and the cache."""
