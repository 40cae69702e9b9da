"""Runs `node --test`. Its reporter is inject/node.cjs."""

import re
from dataclasses import replace

from gate.execution.launch import Job
from gate.languages.javascript.runners import runner
from gate.model.results import Results, Selection


def run(job: Job, selection: Selection) -> Results:
    """Adds gate's reporter. Once there are two, Node.js wants a destination for each, the script's own included."""
    script = " ".join([*job.command.steps, job.side.environment(job.command).get("NODE_OPTIONS", "")])
    options = [f"--test-reporter={(runner.INJECT / 'node.cjs').as_uri()}", "--test-reporter-destination=stderr"]
    if not re.search(r"--test-reporter[= ]", script):
        options.append("--test-reporter=spec")
    if "--test-reporter-destination" not in script:
        options.append("--test-reporter-destination=stdout")
    return runner.run(job, selection, options)


RUNNER = replace(runner.SHARED, run=run)
