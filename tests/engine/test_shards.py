"""Dividing a plan's tests among shards."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from harness import HARMLESS

from gate.engine.shards import Shard, left_to_traces, share_of, split
from gate.model.command import Focus
from gate.model.plan import SharedState, StateWrite, WriteStatus
from gate.model.results import file_of
from gate.model.trace import Unaffected


@pytest.fixture
def plan(memory_project):
    memory_project.library({f"tests/test_{n}.py": "import lib.sums" for n in range(22)}).edit(*HARMLESS)
    return memory_project.write({f"tests/test_{n}.py": "import lib.sums, os" for n in range(5)}).plan()


def focused(plan, focus):
    return replace(plan, commands=(replace(plan.commands[0], focus=focus),))


def leaving_out(plan, times, tests):
    """The plan as traces would narrow it."""
    files = plan.commands[0].needs.files
    running = {file_of(test) for test in times.keys() - tests}
    unaffected = Unaffected(files - running, frozenset(test for test in tests if file_of(test) in running))
    narrowed = focused(plan, Focus(tuple(sorted(running)), unaffected=unaffected))
    return replace(narrowed, unaffected={plan.commands[0]: unaffected})


def run_by(plan, dealt, shard, times):
    return [
        test
        for command in share_of(plan, dealt, shard)
        for test in times.keys() - command.focus.deferred - command.focus.unaffected.tests
        if file_of(test) in command.needs.files
    ]


def random_times(plan, rng):
    sizes = {file: rng.randrange(1, 9) for file in sorted(plan.commands[0].needs.files)} | {"tests/test_20.py": 400}
    return {f"{file}::test_{n}": rng.uniform(0.01, 0.2) for file, size in sizes.items() for n in range(size)}


def test_without_times_any_split_is_even_and_covers_each_file_once(plan):
    for seed in range(50):
        rng = random.Random(seed)
        files = tuple(rng.sample(plan.commands[0].focus.files, rng.randrange(1, 23)))
        narrowed, count = focused(plan, Focus(files)), rng.randrange(1, 30)
        dealt = split(narrowed, {}, count)
        shares = [
            [file for command in share_of(narrowed, dealt, Shard(n + 1, count)) for file in command.needs.files]
            for n in range(count)
        ]
        assert sorted(file for share in shares for file in share) == sorted(files)
        assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_the_selected_tests_are_split_by_time_although_one_file_has_most_of_them(plan):
    for seed in range(30):
        rng = random.Random(seed)
        times, count = random_times(plan, rng), rng.randrange(2, 7)
        left_out = set(rng.sample(sorted(times), len(times) // 2))
        narrowed = leaving_out(plan, times, left_out)
        dealt = split(narrowed, times, count)
        shares = [run_by(narrowed, dealt, Shard(n + 1, count), times) for n in range(count)]
        assert Counter(test for share in shares for test in share) == Counter(times.keys() - left_out)
        loads = [sum(map(times.get, share)) for share in shares]
        assert max(loads) < 1.1 * sum(loads) / count


def test_each_test_has_one_job_even_if_each_job_selects_differently(plan):
    for seed in range(30):
        rng = random.Random(seed)
        times, count = random_times(plan, rng), rng.randrange(2, 7)
        dealt = split(leaving_out(plan, times, set(rng.sample(sorted(times), 300))), times, count)
        answered = Counter()
        for shard in (Shard(n + 1, count) for n in range(count)):
            own = leaving_out(plan, times, set(rng.sample(sorted(times), rng.choice([0, 300, len(times)]))))
            for command in (*share_of(own, dealt, shard), *left_to_traces(own, dealt, shard)):
                files = command.needs.files | command.focus.unaffected.files
                answered.update(test for test in times if file_of(test) in files and test not in command.focus.deferred)
        assert answered == Counter(times.keys())


def test_a_file_stays_whole_if_it_is_changed_quick_or_has_a_test_that_failed(plan):
    def is_divided(file, more=None, shortest=0):
        times = {f"{file}::test_{n}": 0.1 for n in range(10)} | {"tests/test_6.py::test": 0.001} | (more or {})
        return bool(split(focused(plan, Focus((file,))), times, 2, shortest).tests)

    assert is_divided("tests/test_9.py")
    assert not is_divided("tests/test_0.py")
    assert not is_divided("tests/test_9.py", shortest=2)
    assert not is_divided("tests/test_9.py", {"tests/test_9.py": 0.1})


def test_the_readers_of_shared_state_stay_together(plan):
    readers = frozenset(["tests/test_1.py", "tests/test_12.py", "tests/test_20.py"])
    state = SharedState({StateWrite("tests/test_1.py", 1, "A.clear()", "lib/sums.py", WriteStatus.CHANGED): readers})
    dealt = split(replace(plan, shared_state=state), random_times(plan, random.Random(0)), 4)
    assert len({job for file in readers for job in dealt.jobs_of(plan.commands[0], file)}) == 1


def test_the_first_job_has_every_file_that_only_traces_know(plan):
    files = ("tests/a.txt", "tests/b.txt", "tests/c.txt")
    dealt = split(focused(plan, Focus(files)), {f"{file}::it": 5 for file in files}, 3)
    assert {job for file in files for job in dealt.jobs_of(plan.commands[0], file)} == {0}
