"""Dividing a plan among the jobs of a CI matrix, so that each takes about as long.

A split gives a job to every test file, whether or not it is selected. Each job then runs what its own plan needs of its
own files. So jobs that select differently still leave no test between them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from statistics import mean
from typing import NamedTuple

from gate.model.command import Command, Focus, Share
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Plan
from gate.model.results import file_of

Times = Mapping[str, float]  # seconds by test. A file's own entry stands for tests that cannot be run apart.
Identity = tuple[object, ...]  # of a command
_EXCUSED = (Cell.STILL_FAILING, Cell.FLAKY)


@dataclass(frozen=True)
class Shard:
    index: int  # from 1
    count: int

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class _TestFile(NamedTuple):
    command: Identity
    path: str


@dataclass
class Split:
    """Which job, counted from 0, has each piece of work. What is not listed goes to the first."""

    files: dict[_TestFile, int] = field(default_factory=dict)
    tests: dict[_TestFile, dict[str, int]] = field(default_factory=dict)  # of the files that are divided
    commands: dict[Identity, int] = field(default_factory=dict)  # those without a runner, which go whole
    passed: Collection[str] = ()  # the tests that did not fail when their times were recorded

    def jobs_of(self, command: Command, path: str) -> Collection[int]:
        file = _TestFile(command.identity, path)
        return set(self.tests[file].values()) if file in self.tests else {self.files.get(file, 0)}


@dataclass(frozen=True)
class _Work:
    """One test file. Its weights are in milliseconds, or are 1 for each file if no time is known."""

    file: _TestFile
    is_selected: bool
    is_foreseen: bool  # the command is expected to collect it
    weight: int  # of its selected tests, or of all of them if the file is not selected
    tests: Mapping[str, int]  # each test's part of that, if the file may be divided


def split(plan: Plan, times: Times, count: int, shortest_divided: float = 0) -> Split:
    """`plan` and `times` must not depend on anything that only one job has."""
    work = list(_weighed(plan, times))
    new_names = _new_names(plan, work)
    selected = [item for item in work if item.is_selected and item.file not in new_names]
    total = sum(item.weight for item in selected)
    dealer = _Dealer([0] * min(count, max(len(work), len(times), 1)))

    # A job without traces knows nothing of a file that only they show to have tests, so it cannot be given one.
    dealer.give([item for item in selected if not item.is_foreseen], job=0)
    # Tests that may leave state for each other run in one process.
    dealer.give([item for item in dealer.undealt(selected) if item.file.path in plan.shared_state.tests])
    # Changed files stay together while there is room, so that a test which moved between them is recognised.
    changed = set(plan.change.paths)
    dealer.fill_in_order([item for item in dealer.undealt(selected) if item.file.path in changed], total)

    large = max(total / count / 2, shortest_divided * 1000)
    divisible = [item for item in dealer.undealt(selected) if item.tests and item.weight > large]
    dealer.deal([item for item in dealer.undealt(selected) if not (item.tests and item.weight > large)])
    for item in divisible:
        dealer.pour(item, total / count)
    # A job whose traces do not apply runs these as well.
    dealer.deal([item for item in dealer.undealt(work) if item.file not in new_names])

    result = replace(dealer.split, passed=times.keys())
    result.files |= {old: result.files[new] for old, new in new_names.items()}
    whole_commands = (command for command in plan.commands if not command.runner)
    result.commands = {command.identity: count - 1 - place % count for place, command in enumerate(whole_commands)}
    return result


def share_of(plan: Plan, split: Split, shard: Shard) -> tuple[Command, ...]:
    """The commands that one job runs."""
    commands = []
    for command in plan.commands:
        if not command.runner:
            if split.commands.get(command.identity, 0) == shard.index - 1:
                commands.append(command)
        elif (own := _own_part(plan, command, split, shard)).needs.files or (own.needs.rest and command.needs.rest):
            commands.append(own)
    return tuple(commands)


def left_to_traces(plan: Plan, split: Split, shard: Shard) -> Iterator[Command]:
    """The commands of which this job runs nothing, because traces leave out its whole part.

    The last job may be unable to use those traces, so this job must say so in a record.
    """
    taken = {command.identity for command in (*share_of(plan, split, shard), *plan.left_out)}
    planned = {command.identity: command for command in plan.commands}
    for command, unaffected in plan.unaffected.items():
        if command.identity not in taken:
            focused = planned.get(command.identity) or replace(command, focus=Focus(files=(), unaffected=unaffected))
            own = _own_part(plan, focused, split, shard)
            if own.focus.unaffected.files or own.needs.rest:
                yield own


def rejoined(command: Command, findings: Iterable[Finding]) -> Command | None:
    """The command with all the tests of each divided file whose result is in doubt, if there is such a file.

    A test may need an earlier one of its file. Apart from it, it fails on both sides, and that would hide a regression.
    """
    decided = (Cell.REGRESSED, Cell.NEW_FAILING)
    doubts = {found.path for found in findings if found.source is Source.TEST and found.cell not in decided}
    deferred = frozenset(test for test in command.focus.deferred if file_of(test) not in doubts)
    return (
        None
        if deferred == command.focus.deferred
        else replace(command, focus=replace(command.focus, deferred=deferred))
    )


def undivided(
    plan: Plan, split: Split, own: Command, findings: Iterable[Finding], every_failure: bool
) -> Command | None:
    """The command as one job would run it, if a test may have failed on both sides only for want of another shard's.

    That is suspected of a test which passed in the audit, and with `every_failure` of any test.
    """
    excused = (found for found in findings if found.source is Source.TEST and found.cell in _EXCUSED)
    if not (own.runner and any(every_failure or found.subject in split.passed for found in excused)):
        return None
    whole = next(command for command in plan.commands if command.identity == own.identity)
    return whole.for_share(whole.needs | own.needs) if whole.needs.files - own.needs.files else None


def _own_part(plan: Plan, command: Command, split: Split, shard: Shard) -> Command:
    job, unaffected = shard.index - 1, command.focus.unaffected
    known = command.needs.files | unaffected.files
    own = {path for path in known if job in split.jobs_of(command, path)}
    files = command.needs.files & own
    if files:
        files |= own & plan.shared_state.loaded
    divided = (split.tests.get(_TestFile(command.identity, path), {}) for path in own)
    deferred = frozenset(test for jobs in divided for test, other in jobs.items() if other != job)
    # The first job also answers for whatever gate did not foresee.
    share = Share(files, rest=shard.index == 1)
    unaffected = replace(unaffected, files=unaffected.files & own)
    return replace(command, focus=replace(command.focus, share=share, unaffected=unaffected, deferred=deferred))


def _weighed(plan: Plan, times: Times) -> Iterator[_Work]:
    by_file: dict[str, dict[str, int]] = defaultdict(dict)
    for test in sorted(times):
        by_file[file_of(test)][test] = max(1, round(times[test] * 1000))
    usual = round(mean(sum(tests.values()) for tests in by_file.values())) if by_file else 1

    planned = {command.identity: command for command in plan.commands}
    for identity, command in ({command.identity: command for command in plan.discovered} | planned).items():
        if not command.runner:
            continue
        needed = command.needs.files if identity in planned else frozenset()
        left_out = command.focus.unaffected.tests
        for path in sorted(command.collects | needed):
            tests = by_file.get(path, {})
            if path in needed:
                tests = {test: 0 if test in left_out else weight for test, weight in tests.items()}
            weight = max(1, sum(tests.values())) if tests else usual
            may_divide = command.traits.selects_tests and path not in tests
            file = _TestFile(identity, path)
            yield _Work(file, path in needed, path in command.collects, weight, tests if may_divide else {})


def _new_names(plan: Plan, work: Sequence[_Work]) -> dict[_TestFile, _TestFile]:
    """A renamed file's old name goes to the job that has its new one."""
    renames, files = plan.change.renames, {item.file for item in work}
    pairs = ((file, file._replace(path=renames[file.path])) for file in files if file.path in renames)
    return {old: new for old, new in pairs if new in files}


@dataclass
class _Dealer:
    loads: list[int]  # by job
    split: Split = field(default_factory=Split)

    def undealt(self, work: Iterable[_Work]) -> list[_Work]:
        return [item for item in work if item.file not in self.split.files and item.file not in self.split.tests]

    def give(self, together: Iterable[_Work], job: int | None = None) -> None:
        job = self._idlest() if job is None else job
        for item in together:
            self.split.files[item.file] = job
            self.loads[job] += item.weight

    def deal(self, work: Iterable[_Work]) -> None:
        """The longest first, each to the job that has the least so far."""
        for item in sorted(work, key=lambda item: -item.weight):
            self.give([item])

    def fill_in_order(self, work: Iterable[_Work], total: int) -> None:
        """Each job takes files up to its even part of what remains of `total`, before the next takes any."""
        job, count = 0, len(self.loads)
        for item in work:
            while job < count - 1 and self.loads[job]:
                if self.loads[job] + item.weight <= ceil((total - sum(self.loads[:job])) / (count - job)):
                    break
                job += 1
            self.give([item], job)

    def pour(self, item: _Work, even_load: float) -> None:
        """Neighbouring tests go to one job until that has its even load, since they often share fixtures."""
        job, jobs = self._idlest(), {}
        for test, weight in item.tests.items():
            if weight and self.loads[job] + weight / 2 > even_load:
                job = self._idlest()
            jobs[test] = job
            self.loads[job] += weight
        self.split.tests[item.file] = jobs

    def _idlest(self) -> int:
        return self.loads.index(min(self.loads))
