"""The store of scored responses: what goes in, the queries on it, and its log."""
