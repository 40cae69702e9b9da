"""The flip table, with each real runner beside pytest."""

import pytest
from harness import ADD, ADD_SOURCE, OLD, OLD_FAILURE, cells, only_tests, stopping
from shops import SHOPS

BREAK, HARMLESS = ("n * 2", "n * 3"), ("n * 2", "2 * n")


@pytest.fixture(params=SHOPS)
def shop(request):
    return SHOPS[request.param]


def test_a_regression_blocks_and_an_old_failure_does_not(project, shop):
    shop.start(project, shop.declare("old", shop.expect("half(2)", 9))).edit(shop.source, *HARMLESS)
    report = project.check(exits=0)
    assert (report["tests"]["ran"], cells(report)) == (3, {"still_failing": [shop.id("old")]})

    report = only_tests(project.edit(shop.source, "2 * n", "3 * n"), exits=1)
    assert cells(report) == {"regressed": [shop.id("doubles")], "still_failing": [shop.id("old")]}
    (finding,) = (finding for finding in report["findings"] if finding["cell"] == "regressed")
    assert (finding["base"], finding["head"], finding["path"]) == ("passed 2 of 2", "failed 3 of 3", shop.suite)
    again = project.run("sh", "-c", finding["reproduce"])
    assert again.code != 0 and "doubles" in again.out + again.err


def test_a_green_change_runs_each_test_once_and_a_second_check_none(project, shop):
    shop.start(project, shop.declare("counted", shop.expect(f"{shop.count} >= 0", "true"))).edit(shop.source, *HARMLESS)
    assert {run["side"] for run in only_tests(project, exits=0)["runs"]} == {"head"}
    assert only_tests(project, exits=0)["runs"] == []
    assert project.notes() == ["x"]


def test_a_flake_never_blocks(project, shop):
    shop.start(project, shop.declare("shaky", shop.expect(f"{shop.count} > 0", "true"))).edit(shop.source, *HARMLESS)
    assert cells(only_tests(project, exits=0)) == {"flaky": [shop.id("shaky")]}


def test_a_deleted_module_blocks(project, shop):
    report = only_tests(shop.start(project).write({shop.source: None}), exits=1)
    assert {shop.id("doubles"), shop.id("halves")} <= set(cells(report)["regressed"])


def test_a_file_that_no_longer_builds_blocks_and_fixing_it_passes(project, shop):
    report = only_tests(shop.start(project).edit(shop.source, "n * 2", "n * * ;"), exits=1)
    assert {shop.id("doubles"), shop.id("halves")} <= set(cells(report)["regressed"])
    assert report["plan"]["radius"]["degraded"]
    broken = project.commit()
    assert not stopping(only_tests(project.edit(shop.source, "n * * ;", "n * 2"), "--base", broken, exits=0))


@pytest.mark.parametrize("how", ["deleted", "skipped"])
def test_muting_the_test_that_would_catch_the_break_blocks(project, shop, how):
    shop.start(project).edit(shop.source, *BREAK).edit(
        shop.suite, *(shop.skip if how == "skipped" else (shop.doubles, ""))
    )
    assert cells(only_tests(project, exits=1)) == {"silenced": [shop.id("doubles")]}


def test_a_feature_may_go_with_its_test_but_hides_no_other_loss(project, shop):
    shop.start(project).edit(shop.source, shop.half, "").edit(shop.suite, shop.halves, "")
    if "double, half" in (project.root / shop.suite).read_text():
        project.edit(shop.suite, "double, half", "double")
    assert cells(only_tests(project, exits=0)) == {"retired": [shop.id("halves")]}

    project.edit(shop.source, *BREAK).edit(
        shop.suite, shop.doubles, shop.declare("runs", shop.expect("double(2) > 0", "true"))
    )
    found = cells(only_tests(project, exits=0))
    assert found == {"retired": [shop.id("halves")], "rewritten": [shop.id("doubles")]}


def test_a_changed_expectation_is_shown(project, shop):
    shop.start(project).edit(shop.source, *BREAK).edit(
        shop.suite, shop.expect("double(2)", 4), shop.expect("double(2)", 6)
    )
    assert cells(only_tests(project, exits=0)) == {"rewritten": [shop.id("doubles")]}


def test_a_test_that_kills_the_runner_blocks(project, shop):
    shop.start(project).edit(shop.suite, shop.expect("double(2)", 4), f"{shop.die}\n{shop.expect('double(2)', 4)}")
    report = only_tests(project, "--all", exits=1)
    assert shop.id("doubles") in cells(report)["regressed"]
    assert set(stopping(report)) == {"regressed"}


@pytest.mark.parametrize("runner", ["go", "cargo"])
def test_an_old_crash_hides_no_test_after_it(project, runner):
    shop = SHOPS[runner]
    shop.start(project, shop.declare("aborts", shop.die), shop.declare("zz", shop.expect("double(2)", 4)))
    found = cells(only_tests(project.edit(shop.source, *BREAK), exits=1))
    assert found == {"regressed": [shop.id("doubles"), shop.id("zz")], "still_failing": [shop.id("aborts")]}


@pytest.mark.parametrize("runner", ["jest", "go", "cargo"])
def test_a_hang_is_a_regression(project, runner):
    shop = SHOPS[runner]
    rules = "flakes: {head_failures: 1, base_passes: 1}\nruns: {hang_share: 0.05}\n"
    shop.start(project, files={"gate.yaml": rules})
    only_tests(project, "--all", exits=0)  # builds it, so that the time limit is the tests' own
    project.edit(shop.suite, shop.expect("half(2)", 1), f"{shop.hang}\n{shop.expect('half(2)', 1)}")
    assert shop.id("halves") in cells(only_tests(project, "--timeout", "10", exits=1))["regressed"]


def test_a_missing_runner_is_inconclusive(project):
    absent = {"package.json": '{"scripts": {"test": "node_modules/.bin/vitest run"}}'}
    project.using("node", "npm").start(SHOPS["vitest"].files | absent).edit("src/price.js", *HARMLESS)
    assert stopping(project.check(exits=3)) == ["missing_runner"]


def move(project, folder):
    (project.root / folder).mkdir()
    for entry in (child for child in list(project.root.iterdir()) if not child.name.startswith((".", folder))):
        entry.rename(project.root / folder / entry.name)
    return project


@pytest.mark.parametrize("runner", ["jest", "go", "cargo"])
def test_a_project_that_moves_is_compared_with_itself(project, runner):
    shop = SHOPS[runner]
    move(shop.start(project, shop.declare("old", shop.expect("half(2)", 9))), "inner")
    old = {"still_failing": [f"inner/{shop.id('old')}"]}
    assert cells(only_tests(project, exits=0)) == old
    project.edit(f"inner/{shop.source}", *BREAK).edit(f"inner/{shop.suite}", shop.doubles, "")
    assert cells(only_tests(project, exits=1)) == old | {"silenced": [f"inner/{shop.id('doubles')}"]}


def test_a_python_project_that_moves_is_too(project):
    move(project.library(OLD_FAILURE).venv(), "inner").edit("inner/lib/sums.py", "a + b", "a - b")
    found = cells(project.edit("inner/tests/test_sums.py", ADD_SOURCE, "").check(exits=1))
    assert found == {"silenced": [f"inner/{ADD}"], "still_failing": [f"inner/{OLD}"]}
