"""The tests that source files declare, for judging a report of a run that gate did not watch.

A runner's `expected_tests` lists only the tests that every complete run is sure to report.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from gate.engine.rollcall import Expected
from gate.languages.runner import Runner
from gate.model.change import Snapshot
from gate.model.command import Command


@dataclass(frozen=True)
class Suite:
    """What a runner may consult besides a test file's own source."""

    command: Command
    snapshot: Snapshot
    settings: str  # the text of the runner's configuration files, and its command line
    skips: re.Pattern[bytes]  # code that can skip a test as it runs


def tests(runner: Runner, suite: Suite, files: Collection[str]) -> dict[str, list[Expected]]:
    """The tests that each file declares. A file that the snapshot lacks has none."""
    blobs = suite.snapshot.files
    sources = suite.snapshot.read_blobs(blobs[file] for file in files if file in blobs)
    found: dict[str, list[Expected]] = {file: [] for file in files}
    for file in found.keys() & blobs.keys():
        found[file] += runner.expected_tests(suite, file, sources[blobs[file]])
    return found
