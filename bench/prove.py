#!/usr/bin/env python3
"""gate's own share of a capture on flask, beside plain clones and copies; and its memory with a large caller."""

import statistics
import subprocess
import tempfile
from pathlib import Path

import projects
from measuring import committed, gate, timed

ROUNDS = 15
PLAIN = 'for side in red green; do git clone -q . "$0/$side" && cp -a .venv "$0/$side/.venv"; done'


def capture(root: Path, out: Path) -> tuple[float, float]:
    """Seconds without those of the command itself, and megabytes."""
    refs = ["--red", "HEAD~1", "--green", "HEAD", "--out", str(out)]
    seconds, megabytes, evidence = gate(root, "prove", *refs, "--", "test", "-e", "green")
    return seconds - evidence["red"]["seconds"] - evidence["green"]["seconds"], megabytes


def flask() -> None:
    project = projects.load()["flask"]
    project.build()
    committed(project.root, {"green": ""})
    rounds = []
    try:
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as folder:
                own, out = capture(project.root, Path(folder, "out"))[0], str(Path(folder, "out"))
                start = gate(project.root, "verify", out)[0]  # imports, finding the repository and reading the rules
                plain = timed(["sh", "-c", PLAIN, folder], project.root)[0]
                rounds.append((own, plain, start))
    finally:
        project.git("reset", "-q", "--hard", "HEAD~1")
    own, plain, start = map(statistics.median, zip(*rounds, strict=True))
    print(f"flask: gate {own:.2f} s with {start:.2f} s of start-up; plain {plain:.2f} s; {(own - start) / plain:.2f}x")


def large(name: str, script: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        committed(root, {".gitignore": "build/\n"})
        committed(root, {"green": ""})
        subprocess.run(["sh", "-c", script], cwd=root, check=True)
        print("{}: {:.1f} s, {:.0f} MB".format(name, *capture(root, Path(folder, "out"))))


if __name__ == "__main__":
    flask()
    large("100,000 ignored files", "for d in $(seq 100); do mkdir -p build/$d; (cd build/$d; touch $(seq 1000)); done")
    large("a sparse 2 GiB file", "dd if=/dev/null of=sparse bs=1 seek=2147483648 2> /dev/null")
