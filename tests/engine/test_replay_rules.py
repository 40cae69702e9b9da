"""The full suite's verdict, the totals and the advice of a replay, and how they are printed."""

import json
import random
from types import SimpleNamespace

import pytest
from harness import configured, validator

from gate.engine import replay
from gate.engine.replay import SuiteRun
from gate.model.command import Command, Focus, Kind
from gate.model.finding import Verdict
from gate.model.replay import Checked, Commit, FullSuite, Lever, Replay, Replayed, Setting, SuiteVerdict, Trial
from gate.model.results import Case, Outcome, Results
from gate.model.trace import Unaffected
from gate.render import replay as render
from gate.render.style import Style

PASSED, FAILED, SKIPPED = Case(Outcome.PASSED), Case(Outcome.FAILED, signature="x"), Case(Outcome.SKIPPED)
A, B, C = "a.py::a", "a.py::b", "c.py::c"
CHANGE = SimpleNamespace(paths=("a.py",), renames={})
GOOD = Results({A: PASSED, B: PASSED})
CANNOT_RUN = Results(problem="no runner", listed=False)
UNLOADABLE = Results(containers={"": Case(Outcome.UNLOADABLE, "no module x")})


def compared(parent, head):
    return replay.compare(parent, SuiteRun(head), CHANGE)


def replayed(gate="pass", broken=(), ran=1, paths=(), kinds=(), trials=(), suite=None, subject="A change", **more):
    verdict = SuiteVerdict(suite or ("broken" if broken else "pass"))
    checked, full = Checked(Verdict(gate), ran, 1.0, **more), FullSuite(verdict, 4, 2.0, tuple(broken))
    return Replayed(Commit("1" * 40, "0" * 40, subject), checked, full, tuple(paths), tuple(kinds), tuple(trials))


def saving(lever, *subjects, seconds=1.0, hides=False):
    return Trial(Setting(lever, subjects), 3, seconds, hides)


def result_of(*commits):
    advice = tuple(replay.advice(commits, configured()))
    return Replay(commits, replay.totals(commits), advice, len(commits), 3.0, None)


@pytest.mark.parametrize(
    ("parent", "head", "verdict", "broken"),
    [
        (GOOD, Results({A: PASSED, B: FAILED}), "broken", (B,)),
        (GOOD, Results({A: PASSED, B: PASSED, C: FAILED}), "broken", (C,)),
        (GOOD, UNLOADABLE, "broken", (A, B)),
        (GOOD, Results({A: PASSED}), "pass", ()),
        (Results({A: PASSED, B: FAILED}), Results({A: PASSED, B: FAILED}), "pass", ()),
        (Results({A: PASSED, B: FAILED}), Results({A: PASSED, "a.py::renamed": FAILED}), "pass", ()),
        (CANNOT_RUN, GOOD, "pass", ()),
        (CANNOT_RUN, Results({A: PASSED, B: FAILED}), "unknown", ()),
        (GOOD, CANNOT_RUN, "unknown", ()),
        (UNLOADABLE, UNLOADABLE, "unknown", ()),
        (GOOD, Results({A: SKIPPED, B: SKIPPED}), "unknown", ()),
    ],
)
def test_only_a_new_failure_breaks_the_suite(parent, head, verdict, broken):
    suite = compared(parent, head)
    assert (suite.verdict, suite.broken, bool(suite.problem)) == (verdict, broken, verdict == "unknown")


def test_a_failure_is_a_flake_if_it_passes_again_or_fails_at_the_parent():
    suite = compared(GOOD, Results({A: FAILED, B: FAILED}))
    assert replay.confirmed(suite, CANNOT_RUN, at_parent=False) == suite
    suite = replay.confirmed(suite, Results({A: PASSED, B: FAILED}), at_parent=False)
    assert (suite.verdict, suite.broken, suite.flaky) == ("broken", (B,), (A,))
    assert replay.confirmed(suite, GOOD, at_parent=True) == suite
    suite = replay.confirmed(suite, Results({A: PASSED, B: FAILED}), at_parent=True)
    assert (suite.verdict, suite.flaky) == ("pass", (A, B))


def test_a_test_that_one_of_two_commands_fails_has_failed():
    assert replay.combined([Results({A: FAILED}), GOOD]).cases == {A: FAILED, B: PASSED}


def test_the_totals_count_each_agreement_and_leave_out_what_was_not_compared():
    commits = [
        replayed(ran=0),
        replayed("block", [A], ran=4),
        replayed("pass", [A, B], waived=frozenset({A})),
        replayed("pass", [A], waived=frozenset({A})),
        replayed("block"),
        replayed("inconclusive", [A], ran=2),
        replayed(suite="unknown", ran=4),
    ]
    names = ["agreed", "caught", "missed", "waived", "blocked", "inconclusive", "not_compared"]
    assert [commit.agreement for commit in commits] == names
    totals = replay.totals(commits)
    assert (totals.compared, totals.broken, totals.share) == (6, 4, 9 / 24)
    assert (totals.gate_seconds, totals.suite_seconds) == (6, 12)


def test_a_trial_counts_the_tests_that_it_spares_by_their_time():
    whole = Command(("pytest",), kind=Kind.TEST, runner="pytest")
    focus = Focus(("a.py",), unaffected=Unaffected(tests=frozenset({B})))
    narrow = Command(("pytest",), kind=Kind.TEST, runner="pytest", focus=focus)
    full = Results({test: Case(Outcome.PASSED, seconds=seconds) for test, seconds in ((A, 1), (B, 1), (C, 2))})
    setting = Setting(Lever.TRACE)
    assert replay.trial(setting, [whole], [narrow], full, [A], 8, ran=3) == Trial(setting, 2, 6, False)
    assert replay.trial(setting, [whole], [narrow], full, [A, B], 8, ran=3).hides_a_break
    assert replay.trial(setting, [whole], [], full, [], 8, ran=0) == Trial(setting, 0, 8, False)


def test_advice_is_a_real_setting_and_the_greatest_saving_comes_first():
    odd = ["a b[1]*.yaml", 'it\'s "é", #1: {x}.json', *(f"some long name {number}.yaml" for number in range(9))]
    result = result_of(
        replayed(trials=[saving(Lever.INERT, *odd[:2]), saving(Lever.STAGES, "security-sensitive", seconds=5)]),
        replayed(trials=[saving(Lever.INERT, *odd[2:]), saving(Lever.TRACE)]),
    )
    assert [(advice.setting.lever, advice.seconds) for advice in result.advice] == [
        ("stages", 5),
        ("inert", 2),
        ("trace", 1),
    ]
    written = json.loads(render.as_json(result, Style()))["advice"]
    for advice, document in zip(result.advice, written, strict=True):
        assert configured(document["yaml"]) == replay.applied(advice.setting, configured())
    inert = configured(written[1]["yaml"]).radius.inert
    assert all(path in inert for path in [*odd, "LICENSE"]) and "a b1x.yaml" not in inert


@pytest.mark.parametrize("seed", range(30))
def test_no_advice_bears_on_a_commit_that_broke_something(seed):
    chance, commits = random.Random(seed), []
    for _ in range(6):
        paths, kinds = chance.sample("abcdefgh", 2), chance.sample(["security-sensitive", "config", "ci"], 1)
        broken = [A] if chance.random() < 0.25 else []
        trials = [saving(Lever.INERT, paths[0]), saving(Lever.TRACE, hides=bool(broken) and chance.random() < 0.5)]
        trials += [saving(Lever.STAGES, *kinds)]
        commits.append(replayed(chance.choice(["pass"] * 5 + ["block"]), broken, 1, paths, kinds, trials))
    bad = [commit for commit in commits if commit.agreement != "agreed"]
    advised = [advice.setting for advice in replay.advice(commits, configured())]
    assert not {subject for setting in advised for subject in setting.subjects} & {
        subject for commit in bad for subject in (*commit.paths, *commit.kinds)
    }
    assert (Setting(Lever.TRACE) in advised) == (not any(commit.trials[1].hides_a_break for commit in commits))


def test_every_format_shows_a_miss_and_keeps_a_subject_as_text():
    widened = replayed(ran=4, widened=True, reasons=("x.yaml is a config file",))
    result = result_of(widened, replayed("pass", [A], paths=["x.py"], subject="<script>\x1b[2J"))
    text, page = render.as_text(result, Style()), render.as_html(result, Style())
    for shown in (text, page):
        assert "gate missed 1 break in 2 commits" in shown and "widened: x.yaml is a config file" in shown
        assert "always: [/a.py]" in shown and "\x1b" not in shown
    assert "<script" not in page and page.count('<rect class="bar') == 4
    validator("replay").validate(json.loads(render.as_json(result, Style())))


def test_a_replay_that_was_stopped_at_once_can_be_printed():
    result = Replay((), replay.totals([]), (), 5, None, None)
    for shown in (render.as_text(result, Style()), render.as_html(result, Style())):
        assert "stopped after 0 of 5 commits" in shown
