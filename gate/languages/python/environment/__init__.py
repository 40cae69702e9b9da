"""Where Python code runs: virtual environments, the redirection of imports to a side, and bytecode."""

from pathlib import Path

INJECT = Path(__file__).resolve().parents[1] / "inject"  # the modules that run in the project's interpreter
