"""Reads the syntax of Python 3.12 to 3.14 on an interpreter that is older."""
