"""The command line. Each command is one module, which main.py loads only when that command is called."""

from gate.cli.startup import defer_dataclass_methods

defer_dataclass_methods()
