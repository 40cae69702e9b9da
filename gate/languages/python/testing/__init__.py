"""What the Python test runners share: their processes, events and traces, and the replay of edited tests."""
