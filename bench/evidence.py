#!/usr/bin/env python3
"""On pygments: a second check beside `gate plan`, and four shards on separate checkouts beside one run."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import projects
from measuring import committed, gate, timed

ROUNDS, SHARDS = 9, 4
CHANGE = ("--base", "HEAD~1", "--only", "test")
BROKEN, OLD, NEW = "pygments/lexers/c_cpp.py", "Number.Hex", "Number.Oct"


def second_check(root: Path, exits: int) -> str:
    rounds = []
    for _ in range(ROUNDS):
        seconds, _, report = gate(root, "check", *CHANGE, exits=exits)
        if report["runs"]:
            sys.exit("a second check ran something")
        rounds.append((seconds, gate(root, "plan", *CHANGE)[0]))
    check, plan = map(statistics.median, zip(*rounds, strict=True))
    return f"second check {check:.2f} s, plan {plan:.2f} s: {check / plan:.2f}x"


def sharded(project: projects.Project, folder: Path, traces: Path) -> tuple[list[int], dict]:
    """How many tests each shard ran, and the report of a last job that has no dependencies."""
    counts, exports = [], [str(folder / f"{index}.evidence") for index in range(SHARDS)]
    for index in range(SHARDS + 1):
        subprocess.run(["git", "clone", "-q", project.root, folder / str(index)], check=True)
    for index, export in enumerate(exports):
        root = folder / str(index)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(root / ".venv/bin/python"), "install", "-qq"]
        subprocess.run([*pip, "-e", root, "pytest==8.4.2", *project.needs], check=True)
        shutil.copy(project.root / ".git/info/exclude", root / ".git/info")
        shard = ("--shard", f"{index + 1}/{SHARDS}", "--traces", str(traces))
        report = gate(root, "check", *CHANGE, *shard, exits=None)[2]
        counts.append(report["tests"]["ran"])
        print(f"shard {index + 1}: {counts[-1]} tests in {sum(run['seconds'] for run in report['runs'][:1]):.1f} s")
        timed([sys.executable, "-P", "-m", "gate", "evidence", "export", export], root)[1].check_returncode()
    last = folder / str(SHARDS)
    timed([sys.executable, "-P", "-m", "gate", "evidence", "import", *exports], last)[1].check_returncode()
    return counts, gate(last, "check", *CHANGE, "--no-run", exits=None)[2]


def main() -> int:
    project = projects.load()["pygments"]
    project.build()
    shutil.rmtree(project.root / ".gate", ignore_errors=True)
    traces = project.notes / "traces"
    traces.unlink(missing_ok=True)
    gate(project.root, "check", "--base", "HEAD", "--only", "test", "--audit", "--traces", str(traces))
    committed(project.root, {BROKEN: (project.root / BROKEN).read_text().replace(OLD, NEW)})
    try:
        whole = gate(project.root, "check", *CHANGE, exits=1)[2]
        print(second_check(project.root, exits=1))
        with tempfile.TemporaryDirectory() as folder:
            counts, last = sharded(project, Path(folder), traces)
    finally:
        project.git("reset", "-q", "--hard", "HEAD~1")
    for name, report, ran in (("one run", whole, whole["tests"]["ran"]), ("shards", last, counts)):
        print(f"{name}: {report['verdict']}, {len(report['tests']['regressed'])} regressed, ran {ran}")
    same = (whole["verdict"], whole["tests"]["regressed"]) == (last["verdict"], last["tests"]["regressed"])
    return 0 if same and sum(counts) == whole["tests"]["ran"] else 1


if __name__ == "__main__":
    sys.exit(main())
