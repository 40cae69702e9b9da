"""The JSON of `gate check` for a spread of changes, held against the files in checks/.

After a change that is meant to alter it, run this file with UPDATE_GOLDEN=1 and read the diff.
"""

import json
import os
from collections import Counter
from pathlib import Path

import pytest
from harness import ADD_SOURCE, BREAK, HARMLESS, OLD_FAILURE, PYTHON

SUMS = "tests/test_sums.py"
RUFF = '[tool.ruff.lint]\nselect = ["F"]\n'
FLAKE = """
    import os, lib.sums

    def test_flake():
        if "b + a" in open(lib.sums.__file__).read() and not os.path.exists(os.environ["NOTES"]):
            open(os.environ["NOTES"], "w").close()
            raise RuntimeError("only the first time")
"""
TAP = {
    "gate.yaml": "commands: {it: {kind: test, run: sh suite.sh, report: out.tap}}",
    ".gitignore": "out.tap\n",
    "app.txt": "one two",
    "suite.sh": """
        for word in one two three; do grep -q $word app.txt && echo "ok - $word" || echo "not ok - $word"; done > out.tap
        echo 1..3 >> out.tap; ! grep -q ^not out.tap
    """,
}
PROBES = {
    "gate.yaml": "probes: {greet: {paths: [prompt.md], run: [python, eval.py], report: results.json}}",
    ".gitignore": "results.json\n",
    "prompt.md": "hi bye",
    "eval.py": "import json\njson.dump({w: w in open('prompt.md').read() for w in ('hi', 'bye', 'ta')}, open('results.json', 'w'))",
}
SCRIPT = {"gate.yaml": "commands: {it: {kind: test, run: sh run.sh}}"}

CHANGES = {
    "harmless": lambda project: project.library().edit(*HARMLESS),
    "regressed-beside-an-old-failure": lambda project: project.library(OLD_FAILURE).edit(*BREAK),
    "new-failing": lambda project: project.library().write(OLD_FAILURE),
    "does-not-load": lambda project: project.library().write({"lib/words.py": "raise RuntimeError('no')\n"}),
    "flaky": lambda project: project.library({"tests/test_flake.py": FLAKE}).edit(*HARMLESS),
    "silenced": lambda project: project.library().edit(*BREAK).edit(SUMS, ADD_SOURCE, ""),
    "retired": lambda project: project.library().write({"lib/words.py": None, "tests/test_words.py": None}),
    "rewritten": lambda project: project.library().edit(*BREAK).edit(SUMS, "== 3", "== -1"),
    "changed-dependencies": lambda project: project.library(OLD_FAILURE | {"requirements.txt": "pytest>=6\n"}).write(
        {"requirements.txt": "pytest>=7\n"}
    ),
    "new-and-old-diagnostics": lambda project: project.library({"lib/old.py": "import os\n"}, RUFF).edit(
        "lib/old.py", "import os", "import os\nimport re"
    ),
    "report": lambda project: project.start(TAP).write({"app.txt": "one"}),
    "probes": lambda project: project.start(PROBES).write({"prompt.md": "hi"}),
    "exit-status": lambda project: project.start(SCRIPT | {"run.sh": "true"}).write({"run.sh": "exit 4"}),
    "fails-on-both-sides": lambda project: project.start(SCRIPT | {"run.sh": "exit 3"}).write({"run.sh": "exit 4"}),
}


@pytest.mark.parametrize("name", CHANGES)
def test_the_json_of_a_check(project, name):
    CHANGES[name](project.with_every_attempt())
    printed = project.gate("check", "--format", "json").out
    report = json.loads(printed.replace(str(PYTHON.parent) + "/", ""))
    steady = {key: report[key] for key in ("verdict", "headline", "tests", "probes", "unverifiable", "findings")}
    steady["runs"] = dict(sorted(Counter(f"{run['side']}: {run['purpose']}" for run in report["runs"]).items()))
    golden = Path(__file__).parent / "checks" / f"{name}.json"
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(json.dumps(steady, indent=1) + "\n")
    assert steady == json.loads(golden.read_text())
