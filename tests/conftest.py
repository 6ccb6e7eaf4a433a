import os

# google-auth reads this when it is imported, and would otherwise probe the metadata server.
os.environ["NO_GCE_CHECK"] = "true"
