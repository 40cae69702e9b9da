"""Disposable clones that run their own code in the project's environment."""
