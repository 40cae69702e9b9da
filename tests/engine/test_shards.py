"""Dividing a plan's tests among shards."""

import random
from dataclasses import replace

from harness import HARMLESS

from gate.engine.shards import Shard, share_of
from gate.model.command import Focus


def test_any_split_is_even_and_covers_each_file_once(memory_project):
    memory_project.library({f"tests/test_{n}.py": "import lib.sums" for n in range(22)}).edit(*HARMLESS)
    plan = memory_project.write({f"tests/test_{n}.py": "import lib.sums, os" for n in range(5)}).plan()
    for seed in range(50):
        rng = random.Random(seed)
        files = tuple(rng.sample(plan.commands[0].focus.files, rng.randrange(1, 23)))
        narrowed, count = replace(plan, commands=(replace(plan.commands[0], focus=Focus(files)),)), rng.randrange(1, 30)
        shares = [
            [file for command in share_of(narrowed, Shard(n + 1, count)) for file in command.focus.share.files]
            for n in range(count)
        ]
        assert sorted(file for share in shares for file in share) == sorted(files)
        assert max(map(len, shares)) - min(map(len, shares)) <= 1
