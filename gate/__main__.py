"""Lets gate be started as `python -m gate`."""

from gate.cli.main import main

main()
