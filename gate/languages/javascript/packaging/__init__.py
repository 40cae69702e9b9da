"""What JavaScript's manifests and lockfiles declare."""
