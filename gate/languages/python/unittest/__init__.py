"""`python -m unittest`."""
