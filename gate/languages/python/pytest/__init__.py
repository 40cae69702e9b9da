"""Running pytest, and reading its settings."""
