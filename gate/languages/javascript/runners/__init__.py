"""Running jest, vitest and `node --test`."""
