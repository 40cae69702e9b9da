"""Narrows the project's `cargo test` command line to one task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gate.languages.rust.crates import Crate, Target
from gate.model.results import Selection

# Options are edited as one string, in which each word follows a space. A space within a word is written as NUL.
_OUTPUT_OPTIONS = re.compile(
    r" (-q|--quiet|-v+|--verbose|--no-fail-fast|--no-?capture|--show-output"
    r"|--(color|format|message-format)[= ]\S+)(?= |$)"
)
_PACKAGE_OPTIONS = re.compile(r" (--workspace|--all|(-p ?|--(package|exclude)[= ])\S+)(?= |$)")
_TARGET_OPTIONS = re.compile(r" --(lib|doc|bins?|tests?|examples?|bench(es)?|all-targets)\b")
_TAKES_A_VALUE = "features|target|target-dir|profile|manifest-path|jobs|config|test-threads|bin|test|example|bench"
_ANY_OPTION = re.compile(rf" (--({_TAKES_A_VALUE})|-[FjZ]) \S+| -\S+")


@dataclass(frozen=True)
class Task:
    """The work of one `cargo test` process."""

    crates: tuple[Crate, ...]
    target: Target | None = None  # None means all of their targets
    doc_tests: bool = False  # run the target's doc tests, and not its test program
    # After a crash, the tests to skip. The others then run on one thread, so that the next crash names its test.
    finished: tuple[str, ...] | None = None


class CommandLine:
    def __init__(self, words: Sequence[str]) -> None:
        self._start = words[: words.index("test") + 1]
        options = "".join(" " + word.replace(" ", "\0") for word in words[len(self._start) :])
        options = _OUTPUT_OPTIONS.sub("", options)  # they would change the output that gate reads
        self._cargo_options, _, harness_options = f"{options} ".partition(" -- ")
        self._harness_options = f" {harness_options}"
        self.names_targets = bool(_TARGET_OPTIONS.search(self._cargo_options))

    def argv(self, task: Task, selection: Selection, fewer_crates: bool, features: Sequence[str]) -> list[str]:
        """`fewer_crates` says that the task leaves out some of the crates that the project's command tests."""
        options = self._cargo_options
        # A feature that the command names may belong to a crate that would be left out.
        if fewer_crates and not re.search(r" (-F|--features)", options):
            options = _PACKAGE_OPTIONS.sub("", options) + "".join(f" -p {crate.name}" for crate in task.crates)
        if not re.search(r" (-F|--(all-|no-default-)?features)", options):
            options += "".join(f" --features {name}" for name in features)
        if task.target and not self.names_targets:
            options += " --doc" if task.doc_tests else _target_option(task.target)
        line = f"{options} --no-fail-fast --color=never --message-format=json -- {self._for_harness(task, selection)}"
        return [*self._start, *(word.replace("\0", " ") for word in line.split())]

    def _for_harness(self, task: Task, selection: Selection) -> str:
        """The arguments after `--`."""
        options = self._harness_options
        filters = [f"--skip {name}" for name in task.finished or ()]
        if not self._has_filters():  # --exact would change what the project's own filters mean
            names = [test.partition("::")[2] for test in selection.only or ()]
            if selection.until is None and all(name and " " not in name for name in names):
                filters = [*names, *filters]
            if filters:
                options = options.replace(" --exact", "") + " --exact"
        if task.finished is not None:
            options = re.sub(r" --test-threads[= ]\S+", "", options) + " --test-threads=1"
        return " ".join([options, *filters])

    def _has_filters(self) -> bool:
        """Whether the project's command chooses tests by name."""
        operands = _ANY_OPTION.sub("", _PACKAGE_OPTIONS.sub("", self._cargo_options) + self._harness_options)
        return bool(operands.strip()) or "--skip" in self._harness_options


def _target_option(target: Target) -> str:
    return " --lib" if target.kind == "lib" else f" --{target.kind} {target.name}"
