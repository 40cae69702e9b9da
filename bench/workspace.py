#!/usr/bin/env python3
"""`gate plan` beside `jest --findRelatedTests --listTests`, on a generated workspace of 50 packages and 5,000 files.

It needs `make toolchains`. Exits 1 if the radius lacks a file that jest lists, or a warm plan is the slower.
"""

import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import committed, gate, timed

JEST = Path(__file__).resolve().parents[1] / ".toolchains/node_modules/.bin/jest"
PACKAGES, MODULES, TESTS, EDITS, REPEATS = 50, 74, 24, 6, 5
BODY = "".join(
    f"\nexports.f{n} = function (items) {{\n  return items.map((item) => item * {n});\n}};\n" for n in range(12)
)


def generate(root: Path, rng: random.Random) -> None:
    manifest = {"private": True, "workspaces": ["packages/*"], "scripts": {"test": "jest"}}
    files = {".gitignore": "node_modules/\n", "package.json": json.dumps(manifest)}
    (root / "node_modules/@bench").mkdir(parents=True)
    for number in range(PACKAGES):
        home, needs = f"packages/p{number}", [f"@bench/p{one}" for one in rng.sample(range(number), min(number, 2))]
        (root / f"node_modules/@bench/p{number}").symlink_to(f"../../{home}")
        manifest = {"name": f"@bench/p{number}", "main": "src/index.js", "dependencies": dict.fromkeys(needs, "*")}
        files[f"{home}/package.json"] = json.dumps(manifest)
        files[f"{home}/src/index.js"] = "".join(f"exports.m{n} = require('./m{n}');\n" for n in range(0, MODULES, 8))
        for module in range(MODULES):
            used = [f"./m{one}" for one in rng.sample(range(module), min(module, 2))]
            used += [rng.choice(needs)] if needs and rng.random() < 0.05 else []
            files[f"{home}/src/m{module}.js"] = "".join(f"require('{name}');\n" for name in used) + BODY
        for module in range(MODULES - TESTS, MODULES):
            files[f"{home}/test/m{module}.test.js"] = (
                f"const m = require('../src/m{module}');\ntest('f1', () => expect(m.f1([1])).toEqual([1]));\n"
            )
    committed(root, files)


def main() -> bool:
    rng, times, lacking = random.Random(1), [], 0
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace").resolve()
        generate(root, rng)
        print(f"cold plan: {gate(root, 'plan')[0]:.2f} s")
        for _ in range(EDITS):
            file = root / f"packages/p{rng.randrange(PACKAGES)}/src/m{rng.randrange(MODULES // 2)}.js"
            original = file.read_text()
            file.write_text(original.replace("item * 3", "3 * item"))
            jest = [str(JEST), "--findRelatedTests", str(file), "--listTests", f"--cacheDirectory={scratch}/cache"]
            runs = [(gate(root, "plan"), timed(jest, root)) for _ in range(1 + REPEATS)][1:]
            radius, listed = runs[0][0][2]["radius"], runs[0][1][1]
            listed.check_returncode()
            theirs = {Path(line).relative_to(root).as_posix() for line in listed.stdout.split()}
            lacking += len(theirs - set(radius["tests"]))
            times.append([statistics.median(run[tool][0] for run in runs) for tool in (0, 1)])
            print(f"{file.relative_to(root)}: gate lists {len(radius['tests'])} files, jest {len(theirs)}")
            file.write_text(original)
    ours, theirs = (statistics.median(row[tool] for row in times) for tool in (0, 1))
    print(
        f"warm plan {ours:.2f} s, jest {theirs:.2f} s: {ours / theirs:.2f}; {lacking} of jest's files not in the radius"
    )
    return not lacking and ours <= theirs


if __name__ == "__main__":
    sys.exit(not main())
