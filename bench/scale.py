#!/usr/bin/env python3
"""gate's own time and memory on large inputs: `gate plan` on django, and `gate check` on generated suites.

Needs gate, ruff and pytest in the environment that runs it.
"""

import shutil
import statistics
import tempfile
from pathlib import Path

import projects
from measuring import committed, gate, timed

TESTS_PER_FILE = 100


def django() -> None:
    project = projects.load()["django"]
    project.build()
    with open(project.root / "django/utils/text.py", "a") as file:
        file.write("\nEDITED = True\n")
    rounds = []
    for _ in range(5):
        shutil.rmtree(project.root / ".gate", ignore_errors=True)
        ruff, done = timed(["ruff", "analyze", "graph"], project.root)
        done.check_returncode()
        rounds.append((ruff, *gate(project.root, "plan")[:2], gate(project.root, "plan")[0]))
    project.build()
    ruff, cold, megabytes, warm = map(statistics.median, zip(*rounds, strict=True))
    print(f"django: ruff {ruff:.2f} s; gate plan warm {warm / ruff:.1f}x, cold {cold / ruff:.1f}x, {megabytes:.0f} MB")


def generate(root: Path, tests: int) -> None:
    """Modules of 100 functions that share a helper, behind an __init__ that imports them all; a test a function."""
    modules = range(tests // TESTS_PER_FILE)
    files = {"pytest.ini": "", ".gitignore": "__pycache__/\n", "lib/core.py": "def same(n):\n    return n\n"}
    files["lib/__init__.py"] = "".join(f"from . import m{module}\n" for module in modules)
    for module in modules:
        numbers = range(TESTS_PER_FILE)
        functions = "".join(f"def f{n}():\n    return same({n})\n" for n in numbers)
        files[f"lib/m{module}.py"] = f"from lib.core import same\nNAME = 'm{module}'\n{functions}"
        cases = "".join(f"def test_{n}():\n    assert m{module}.f{n}() == {n}\n" for n in numbers)
        files[f"tests/test_m{module}.py"] = f"from lib import m{module}\n{cases}"
    committed(root, files)


def suite(tests: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        generate(root, tests)

        def measure(name: str, *args: str, exits: int = 0) -> None:
            seconds, megabytes, report = gate(root, "check", "--base", "HEAD", "--jobs", "1", *args, exits=exits)
            own = seconds - sum(run["seconds"] for run in report["runs"])
            print(f"{tests} tests, {name}: ran {report['tests']['ran']}; gate's own {own:.1f} s, {megabytes:.0f} MB")

        measure("recording", "--all")
        module = root / "lib/m0.py"
        module.write_text(module.read_text().replace("same(7)", "same(8)"))
        measure("one broken function", exits=1)
        module.write_text(module.read_text().replace("NAME = ", "NAME = 'x' + "))
        measure("that and a constant", exits=1)


if __name__ == "__main__":
    django()
    for size in (5_000, 50_000):
        suite(size)
