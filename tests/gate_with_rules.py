"""Starts gate with the rules of another folder: gate_with_rules.py FOLDER ARGUMENT..."""

import runpy
import sys
from pathlib import Path

from gate import bundle

bundle.RULES = Path(sys.argv.pop(1))
runpy.run_module("gate", run_name="__main__", alter_sys=True)
