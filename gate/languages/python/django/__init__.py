"""Django's `test` command. It runs unittest suites, so it builds on the unittest runner."""
