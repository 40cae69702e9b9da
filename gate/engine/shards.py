"""One deterministic share of a plan, for one job of a CI matrix."""

from dataclasses import dataclass, replace

from gate.model.command import Command, Share
from gate.model.plan import Plan


@dataclass(frozen=True)
class Shard:
    index: int  # from 1
    count: int

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


def share_of(plan: Plan, shard: Shard) -> tuple[Command, ...]:
    """Test files are dealt out evenly. Any other command goes whole to one job, starting from the last."""
    renames, changed = plan.change.renames, set(plan.change.paths)
    files = [(at, file) for at, one in enumerate(plan.commands) if one.runner for file in sorted(one.needs.files)]
    moved = {(at, file) for at, file in files if (at, renames.get(file)) in set(files)} if renames else set()
    files = [one for one in files if one not in moved]
    room = [len(range(job, len(files), shard.count)) for job in range(min(shard.count, len(files)))]
    jobs: dict[tuple[int, str], int] = {}
    job = 0
    # Changed files stay together while there is room, so that a test which moved between them is seen to.
    for one in sorted(files, key=lambda one: one[1] not in changed):
        while not room[job]:
            job = (job + 1) % len(room)
        jobs[one], room[job] = job, room[job] - 1
        job = job if one[1] in changed else (job + 1) % len(room)
    jobs |= {(at, file): jobs.get((at, renames[file]), 0) for at, file in moved}
    commands, others = [], 0
    for at, command in enumerate(plan.commands):
        if command.runner:
            own = frozenset(file for (place, file), job in jobs.items() if (place, job) == (at, shard.index - 1))
            share = Share(own, rest=shard.index == 1 and (command.needs.rest or bool(own)))
            commands += [replace(command, share=share)] * bool(share)
        else:
            commands += [command] * (shard.count - others % shard.count == shard.index)
            others += 1
    return tuple(commands)
