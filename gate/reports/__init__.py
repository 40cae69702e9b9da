"""Readers of other tools' reports: `results` for tests and evals, `findings` for linters and reviewers."""
