"""Runs vitest. Its command line and its reporter are in inject/vitest.cjs."""

from dataclasses import replace
from functools import partial

from gate.languages.javascript.runners import runner

RUNNER = replace(runner.SHARED, reproduce=partial(runner.reproduce, title_option="-t"))
