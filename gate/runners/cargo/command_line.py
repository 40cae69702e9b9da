"""The project's `cargo test` command line, narrowed to one task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gate.graph.rust.crates import Crate, Target
from gate.model.results import Selection

# These would change the output that gate reads.
_DROPPED = re.compile(
    r" (-q|--quiet|-v+|--verbose|--no-fail-fast|--no-?capture|--show-output"
    r"|--(color|format|message-format)[= ]\S+)(?= |$)"
)
_PACKAGES = re.compile(r" (--workspace|--all|(-p ?|--(package|exclude)[= ])\S+)(?= |$)")
_TARGETS = re.compile(r" --(lib|doc|bins?|tests?|examples?|bench(es)?|all-targets)\b")
_VALUED = "features|target|target-dir|profile|manifest-path|jobs|config|test-threads|bin|test|example|bench"
_OPTIONS = re.compile(rf" (--({_VALUED})|-[FjZ]) \S+| -\S+")


@dataclass(frozen=True)
class Task:
    """One process."""

    crates: tuple[Crate, ...]
    target: Target | None = None  # else all of them
    docs: bool = False
    done: tuple[str, ...] | None = None  # after a crash: on one thread, so that it has a name, and without these


class Line:
    def __init__(self, run: Sequence[str]) -> None:
        self._start = run[: run.index("test") + 1]
        line = _DROPPED.sub("", "".join(" " + word.replace(" ", "\0") for word in run[len(self._start) :]))
        self._own, _, harness = f"{line} ".partition(" -- ")
        self._harness = f" {harness}"
        self.names_targets = bool(_TARGETS.search(self._own))

    def argv(self, task: Task, selection: Selection, is_part: bool, features: Sequence[str]) -> list[str]:
        """With `is_part`, the task has fewer crates than the line means."""
        own, target = self._own, task.target
        if is_part and not re.search(r" (-F|--features)", own):  # a feature may belong to a crate that is left out
            own = _PACKAGES.sub("", own) + "".join(f" -p {crate.name}" for crate in task.crates)
        if not re.search(r" (-F|--(all-|no-default-)?features)", own):
            own += "".join(f" --features {name}" for name in features)
        if target and not self.names_targets:
            own += " --doc" if task.docs else " --lib" if target.kind == "lib" else f" --{target.kind} {target.name}"
        line = f"{own} --no-fail-fast --color=never --message-format=json -- {self._filters(task, selection)}"
        return [*self._start, *(word.replace("\0", " ") for word in line.split())]

    def _filters(self, task: Task, selection: Selection) -> str:
        """--exact would change what the project's own filters mean."""
        harness = self._harness
        has_own = _OPTIONS.sub("", _PACKAGES.sub("", self._own) + harness).strip() or "--skip" in harness
        names = [one.partition("::")[2] for one in selection.only or ()]
        by_name = selection.until is None and not has_own and all(name and " " not in name for name in names)
        words = [*(names if by_name else ()), *(f"--skip {name}" for name in task.done or ())]
        if words and not has_own:
            harness = harness.replace(" --exact", "") + " --exact"
        if task.done is not None:
            harness = re.sub(r" --test-threads[= ]\S+", "", harness) + " --test-threads=1"
        return " ".join([harness, *words])
