"""Scores of coding agents' responses: reading responses in, storing and logging them, and querying the store."""
