"""One deterministic share of a plan, for one job of a CI matrix."""

from dataclasses import dataclass
from typing import NamedTuple

from gate.model.command import Command, Share
from gate.model.plan import Plan


@dataclass(frozen=True)
class Shard:
    index: int  # from 1
    count: int

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class _TestFile(NamedTuple):
    command: int  # its place in the plan
    path: str


def share_of(plan: Plan, shard: Shard) -> tuple[Command, ...]:
    """Test files are dealt out evenly. Any other command goes whole to one job, starting from the last."""
    own_files = [file for file, job in _deal(plan, shard.count).items() if job == shard.index - 1]
    commands, whole_commands = [], 0
    for index, command in enumerate(plan.commands):
        if command.runner:
            files = frozenset(file.path for file in own_files if file.command == index)
            # The first job also runs whatever gate did not foresee.
            if share := Share(files, rest=shard.index == 1 and (command.needs.rest or bool(files))):
                commands.append(command.for_share(share))
        else:
            if shard.index == shard.count - whole_commands % shard.count:
                commands.append(command)
            whole_commands += 1
    return tuple(commands)


def _deal(plan: Plan, count: int) -> dict[_TestFile, int]:
    """Each test file's job, counted from 0."""
    renames, changed = plan.change.renames, set(plan.change.paths)
    suites = ((index, command) for index, command in enumerate(plan.commands) if command.runner)
    files = [_TestFile(index, path) for index, command in suites for path in sorted(command.needs.files)]
    known = set(files)
    new_names = {file: _TestFile(file.command, renames[file.path]) for file in files if file.path in renames}
    new_names = {old: new for old, new in new_names.items() if new in known}
    files = [file for file in files if file not in new_names]

    room = [len(range(job, len(files), count)) for job in range(min(count, len(files)))]
    jobs, job = {}, 0
    for file in sorted(files, key=lambda file: file.path not in changed):
        while not room[job]:
            job = (job + 1) % len(room)
        jobs[file] = job
        room[job] -= 1
        # Changed files stay together while there is room, so that a test which moved between them is recognised.
        if file.path not in changed:
            job = (job + 1) % len(room)
    return jobs | {old: jobs.get(new, 0) for old, new in new_names.items()}
