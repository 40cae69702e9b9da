"""Coding agents: their events in one form, following a session, holding it to the gate, and installing the hooks."""
