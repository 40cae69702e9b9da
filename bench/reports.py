#!/usr/bin/env python3
"""gate flip beside junitparser on two large JUnit reports, and gate review on growing lists of findings.

Needs gate and junitparser in the environment that runs it.
"""

import json
import random
import statistics
import tempfile
from pathlib import Path

from measuring import committed, gate, python

CASES = 200_000
ROUNDS = 5
LOAD = "import sys; from junitparser import JUnitXml; both = [JUnitXml.fromfile(name) for name in sys.argv[1:]]"


def junit(file: Path, seed: int) -> None:
    """As pytest writes it, with one case in a hundred failing."""
    rng = random.Random(seed)
    failure = '<failure message="assert 1 == 2">def test():\n&gt;   assert 1 == 2\nE   assert 1 == 2</failure>'
    with open(file, "w") as out:
        out.write(f'<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" tests="{CASES}">')
        for case in range(CASES):
            names = f'classname="tests.unit.test_module_{case // 100}" name="test_case[{case}]" time="0.001"'
            out.write(f"<testcase {names}>{failure}</testcase>" if rng.random() < 0.01 else f"<testcase {names} />")
        out.write("</testsuite></testsuites>")


def flip(root: Path) -> None:
    names = "before.xml", "after.xml"
    for seed, name in enumerate(names):
        junit(root / name, seed)
    rounds = [(*gate(root, "flip", *names, exits=1)[:2], *python(root, LOAD, *names)[:2]) for _ in range(ROUNDS)]
    figures = map(statistics.median, zip(*rounds, strict=True))
    print(
        "2 x {} cases: gate flip {:.2f} s, {:.0f} MB; junitparser loading {:.2f} s, {:.0f} MB".format(CASES, *figures)
    )


def review(root: Path) -> None:
    files = [f"src/m{number}.py" for number in range(200)]
    committed(root, dict.fromkeys(files, "x = 1\n" * 1000))
    for file in files[:20]:
        (root / file).write_text("x = 1\ny = 2\n" * 500)
    for size in (10_000, 100_000):
        rng = random.Random(size)
        findings = [
            {
                "title": f"finding {number}",
                "class": rng.choice(["nit", "debt", "", "regression"]),
                "severity": rng.choice(["high", "low"]),
                "file": rng.choice(files),
                "line": rng.randrange(1, 1000),
            }
            for number in range(size)
        ]
        (root / "findings.json").write_text(json.dumps(findings))
        seconds, megabytes, report = gate(root, "review", "findings.json", exits=1)
        assert len(report["findings"]) == size
        print(f"{size} findings: {seconds:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    for measure in (flip, review):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
