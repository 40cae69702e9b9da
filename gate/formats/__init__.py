"""Parsers for the files that describe a project. Bytes in, plain data out."""
