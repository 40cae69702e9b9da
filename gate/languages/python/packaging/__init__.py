"""What Python's manifests and lockfiles declare."""
