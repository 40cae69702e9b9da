"""The parts of a check: scheduling its commands, comparing each kind with the base, and auditing the runs."""
