"""Lets a runner that stands by fill gate's bytecode cache. Compiling a file executes none of it."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import _gate_code


def flavour_of_tests(version: str, has_pass_hook: bool) -> str:
    """What pytest's rewriting of assertions depends on, for the key of the cache."""
    return f"pytest {version} {has_pass_hook}"


def compile_files(modules: list[str], tests: list[str], is_needed: Callable[[], bool]) -> None:
    """It stops as soon as the runner is needed."""
    rewritten = set(tests) if "_gate_pytest" in sys.modules else set()
    with warnings.catch_warnings():
        # A file that warns is left out, so that the project's own filters still see that warning.
        warnings.simplefilter("error")
        for file in (*modules, *tests):
            if is_needed():
                return
            with suppress(Exception):  # The run itself will show what is wrong with the file.
                if file in rewritten:
                    _compile_for_pytest(file)
                else:
                    _gate_code.load(file)


def _compile_for_pytest(file: str) -> None:
    import pytest
    from _pytest.assertion.rewrite import rewrite_asserts

    def rewrite(tree: Any, text: bytes) -> None:
        rewrite_asserts(tree, text, file)

    _gate_code.load(file, rewrite, flavour_of_tests(pytest.__version__, has_pass_hook=False))
