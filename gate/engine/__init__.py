"""Every decision, as pure functions: no git, process, clock or file."""
