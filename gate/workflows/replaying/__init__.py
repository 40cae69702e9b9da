"""The parts of `gate replay`."""
