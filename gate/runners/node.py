"""Running `node --test`. Its reporter is inject/node/node.cjs."""

import re

from gate.model.results import Results, Selection
from gate.runners import javascript
from gate.runners.javascript import reproduce
from gate.runners.javascript.edits import test_edits, unchanged
from gate.runners.launch import Job
from gate.runners.whole_files import muters, observe, stand_by

__all__ = ["muters", "observe", "reproduce", "run", "stand_by", "test_edits", "unchanged"]


def run(job: Job, selection: Selection) -> Results:
    """Once there are two reporters, Node.js wants a destination for each, the script's own included."""
    script = " ".join([*job.command.steps, job.side.environment(job.command).get("NODE_OPTIONS", "")])
    options = [f"--test-reporter={(javascript.INJECT / 'node.cjs').as_uri()}", "--test-reporter-destination=stderr"]
    if not re.search(r"--test-reporter[= ]", script):
        options.append("--test-reporter=spec")
    if "--test-reporter-destination" not in script:
        options.append("--test-reporter-destination=stdout")
    return javascript.run(job, selection, options)
