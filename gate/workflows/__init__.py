"""Gathering the facts that the engine decides on."""
