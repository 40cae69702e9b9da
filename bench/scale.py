#!/usr/bin/env python3
"""gate's own time and memory on large inputs: `gate plan` on django, and `gate check` on generated suites.

Needs gate, ruff and pytest in the environment that runs it.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import projects

ENV = {name: value for name, value in os.environ.items() if name not in ("CI", "PYTHONDONTWRITEBYTECODE")}
ENV["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}"
# Runs gate, and reports the peak memory of its process alone: the test runner's is not gate's.
MEASURED = """
import atexit, resource, sys
unit = 1 << 20 if sys.platform == "darwin" else 1 << 10
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit, file=sys.stderr))
from gate.cli.main import main
main()
"""
TESTS_PER_FILE = 100


def timed(argv: list[str], cwd: Path) -> tuple[float, subprocess.CompletedProcess[str]]:
    started = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, env=ENV, capture_output=True, text=True)
    return time.perf_counter() - started, done


def gate(cwd: Path, *args: str, exits: int = 0) -> tuple[float, float, dict]:
    """Seconds, megabytes, and the JSON."""
    seconds, done = timed([sys.executable, "-P", "-c", MEASURED, *args, "--format", "json"], cwd)
    if done.returncode != exits:
        sys.exit(f"gate {' '.join(args)} exited {done.returncode}:\n{done.stderr}")
    return seconds, float(done.stderr.split()[-1]), json.loads(done.stdout)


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
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for args in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-q", "-m", "generated"]):
        subprocess.run(["git", *args], cwd=root, check=True)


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
