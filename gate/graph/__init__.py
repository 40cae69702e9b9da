"""Which files depend on which."""
