"""gate flip on what the real runners wrote. fixtures/README.md says how each report was made."""

from functools import cache
from pathlib import Path

import pytest
from harness import configured

from gate.errors import GateError
from gate.workflows import flip
from gate.workflows.ruling import Leniency
from gate.workflows.session import Place

FIXTURES = Path(__file__).parent / "fixtures"
config = cache(configured)


def flipped(before, after):
    return flip.run(Place(FIXTURES, config()), flip.FlipOptions(str(before), str(after)), Leniency())


def table(report):
    return {str(cell): sorted(ids) for cell, ids in report.cells.items() if ids}


def within(prefix, **cells):
    return {cell: [prefix + test for test in tests] for cell, tests in cells.items()}


def joined(*tables):
    cells = {cell for table in tables for cell in table}
    return {cell: sorted(test for table in tables for test in table.get(cell, ())) for cell in cells}


def shop(file, hook="regressed"):
    """The suite that every JavaScript runner ran. `hook` is the cell of a test whose setup throws."""
    cart = within(
        file("cart"),
        regressed=["cart > regresses", "cart > twin", "cart > größe > 日本語 #1", "parses main.js"],
        fixed=["cart > gets fixed"],
        held=["cart > holds", "cart > twin #2", "reads index.js"],
        still_failing=["cart > still fails"],
        missing=["cart > disappears"],
        newly_skipped=["cart > becomes skipped"],
        new=["cart > is new"],
    )
    others = {hook: [file("setup") + "db > connects"], "held": [file("teardown") + "pool > drains"]}
    return joined(cart, others, {"missing": [file("load") + "loads"]})


def quiz(*samples, epochs=("", " (epoch 2)"), scorers=("includes", "match")):
    return [
        f"mockllm/model::quiz/{sample}{epoch} [{scorer}]"
        for sample in samples
        for epoch in epochs
        for scorer in scorers
    ]


JEST = shop("test/{}.test.js::".format)
JEST_JUNIT = {cell: [test.replace(" > ", " ") for test in tests] for cell, tests in shop(lambda _: "").items()}
VITEST = joined(shop("test/{}.test.js::".format, "newly_skipped"), {"held": ["test/stray.test.js::strays"]})
NODE = joined(shop(lambda _: ""), {"held": ["parent > child"]})
MOCHA = {
    "regressed": ["regresses::cart regresses", "twin::cart twin", "日本語 #1::cart größe 日本語 #1", "parses main.js"],
    "fixed": ["gets fixed::cart gets fixed"],
    "held": ["holds::cart holds", "twin::cart twin #2", "reads index.js", "drains::pool drains"],
    "still_failing": ["still fails::cart still fails"],
    # The reporter leaves out what is skipped.
    "missing": ["disappears::cart disappears", "becomes skipped::cart becomes skipped", "connects::db connects"],
    "new": ["is new::cart is new"],
}
GO = joined(
    within(
        "shop/cart::",
        regressed=["TestTable/twin#01", "TestTable/größe_日本語", "TestGrows"],
        fixed=["TestGetsFixed"],
        held=["TestHolds", "TestTable/twin", "TestTable/a/b", "TestParent/child"],
        newly_skipped=["TestBecomesSkipped"],
        new=["TestGrows/one"],
    ),
    within(
        "shop/",
        regressed=["panics::TestPanics", "slow::TestHangs"],
        held=["leak::TestDrains"],
        missing=["build::TestBuilds", "panics::TestLater"],
    ),
)
CARGO = joined(
    within(
        "cart src/lib.rs::",
        regressed=["regresses", "größe", "panics"],
        fixed=["gets_fixed"],
        held=["holds", "spawns"],
        newly_skipped=["becomes_skipped"],
    ),
    within("cart doc::cart/src/lib.rs - ", regressed=["total #2"], held=["total", "strict"]),
    within("api tests/api.rs::", regressed=["twin (cart)"], held=["twin (pool)"]),
    {"held": ["pool src/lib.rs::holds"]},
)
CARGO_ABORT = joined(
    within("pool src/lib.rs::", held=["a_spawns"], regressed=["b_aborts"], missing=["c_later"]),
    {"held": ["api tests/api.rs::holds"]},
)
INSPECT = {
    "regressed": quiz("regresses", "errs") + quiz("größe", scorers=["match"]) + quiz("wavers", epochs=[" (epoch 2)"]),
    "fixed": quiz(7),
    "held": quiz("holds") + quiz("größe", scorers=["includes"]) + quiz("wavers", epochs=[""]),
}
INSPECT_TWIN = within(
    "mockllm/model::quiz/", regressed=["errs [match]", "errs [match1]"], held=["holds [match]", "holds [match1]"]
)
INSPECT_HALT = within("mockllm/model::quiz/", regressed=["errs", "wavers"], held=["holds"])
PERL = {
    "regressed": ["regresses", "twin", "größe > 日本語 #1"],
    "fixed": ["gets fixed"],
    "held": ["holds", "twin #2", "größe > deep > holds", "short > first"],
    "still_failing": ["still fails"],
    "missing": ["connects", "network > pings", "short > second"],  # Perl does not name what it skips
    "newly_skipped": ["becomes todo"],
    "new": ["is new"],
}
UNITTEST = joined(
    within(
        "test_cart.Cart::test_",
        regressed=["regresses", "größe", "sizes"],
        fixed=["gets_fixed", "counts"],
        held=["holds"],
        newly_skipped=["becomes_skipped", "becomes_expected"],
    ),
    {"held": ["test_cart.Pool::test_drains"], "missing": ["test_cart.Db::test_connects", "test_load.Load::test_loads"]},
)

LOAD, SETUP, TEARDOWN = (f"test/{name}.test.js" for name in ("load", "setup", "teardown"))
AFTER_ALL = "Test execution failure: could be caused by test hooks like 'afterAll'."
VITEST_JUNIT_ERRORS = [LOAD, f"{SETUP}::db", f"{TEARDOWN}::pool"]
MOCHA_ERRORS = [
    '"before all" hook for "connects"::db "before all" hook for "connects"',
    '"after all" hook for "drains"::pool "after all" hook for "drains"',
]
UNITTEST_ERRORS = [
    "setUpClass (test_cart.Db)",
    "tearDownClass (test_cart.Pool)",
    "unittest.loader._FailedTest::test_load",
]

# The folder, the format of each side, the cells, and those of the run errors that the later format records.
PAIRS = [
    ("vitest", "json", "json", VITEST, [LOAD, SETUP, TEARDOWN]),
    ("vitest", "xml", "json", VITEST, [LOAD, SETUP, TEARDOWN]),
    ("vitest", "xml", "xml", VITEST, VITEST_JUNIT_ERRORS),
    ("vitest", "json", "xml", VITEST, VITEST_JUNIT_ERRORS),
    ("jest", "json", "json", JEST, [LOAD, TEARDOWN]),
    ("jest", "ctrf.json", "json", JEST, [LOAD, TEARDOWN]),
    ("jest", "ctrf.json", "ctrf.json", JEST, []),
    ("jest", "xml", "xml", JEST_JUNIT, [AFTER_ALL]),
    ("jest", "json", "xml", JEST_JUNIT, [AFTER_ALL]),
    (
        "jest",
        "xml",
        "errors.xml",
        JEST_JUNIT,
        [AFTER_ALL, *(f"Test suite failed to run::{LOAD}{n}" for n in ("", " #2"))],
    ),
    ("mocha", "xml", "xml", MOCHA, MOCHA_ERRORS),
    ("node", "tap", "tap", NODE, [f"/after/{LOAD}", "parent", "pool"]),
    ("node", "xml", "tap", NODE, [f"/after/{LOAD}", "parent", "pool"]),
    ("node", "xml", "xml", NODE, [f"/after/{LOAD}"]),
    ("node", "tap", "xml", NODE, [f"/after/{LOAD}"]),
    ("node-parent", "xml", "xml", {"held": ["parent > child"]}, ["the run"]),
    ("go", "jsonl", "jsonl", GO, ["shop/build", "shop/cart::TestParent", "shop/leak"]),
    ("cargo", "txt", "txt", CARGO, []),
    ("cargo-abort", "txt", "txt", CARGO_ABORT, ["pool src/lib.rs"]),
    ("cargo-unbuilt", "txt", "txt", {"missing": ["pool src/lib.rs::builds"]}, ["pool"]),
    ("inspect", "json", "json", INSPECT, []),
    ("inspect-twin", "json", "json", INSPECT_TWIN, []),
    ("inspect-halt", "json", "json", INSPECT_HALT, ["mockllm/model::quiz"]),
    ("perl", "tap", "tap", PERL, ["short"]),
    ("perl-bail", "tap", "tap", {"held": ["holds"], "missing": ["connects"]}, ["the run"]),
    ("unittest", "xml", "xml", UNITTEST, UNITTEST_ERRORS),
]
REPORTS = [(tool, old) for tool, old, new, *_ in PAIRS if old == new]


def cuts(report, folder):
    """Copies that stop early, at a line's end and within one."""
    whole, cut = (FIXTURES / report).read_bytes().rstrip(), folder / "cut-report"
    points = {len(whole) * eighth // 8 for eighth in range(8)}
    for point in sorted(points | {whole.rfind(b"\n", 0, point) + 1 for point in (*points, len(whole))}):
        cut.write_bytes(whole[:point])
        yield cut


def unless_refused(before, after):
    try:
        return flipped(before, after)
    except GateError as refusal:
        assert "cut-report" in str(refusal)
        return None


@pytest.mark.parametrize(("tool", "old", "new", "cells", "errors"), PAIRS, ids=["-".join(pair[:3]) for pair in PAIRS])
def test_each_case_lands_in_its_cell(tool, old, new, cells, errors):
    report = flipped(f"{tool}/before.{old}", f"{tool}/after.{new}")
    assert table(report) == joined(cells)
    assert [error.subject for error in report.run_errors] == sorted(errors)
    assert report.judgement.verdict == "block"


def test_unnamed_skips_that_move_and_a_test_that_gains_subtests_are_not_missing():
    report = flipped("perl-grows/before.tap", "perl-grows/after.tap")
    assert table(report) == {"fixed": ["sizes"], "new": ["is new", "network > pings", "sizes > small"]}
    assert report.judgement.verdict == "pass"


@pytest.mark.parametrize(("tool", "form"), [report for report in REPORTS if report[0] != "cargo-unbuilt"])
def test_the_same_failures_in_another_folder_pass(tool, form, tmp_path):
    text = (FIXTURES / tool / f"after.{form}").read_text("utf-8")
    (tmp_path / "moved").write_text(text.replace("/after/", "/builds/7/shop/"), "utf-8")
    report = flipped(f"{tool}/after.{form}", tmp_path / "moved")
    assert table(report).keys() <= {"held", "still_failing"}
    assert report.judgement.verdict == "pass"


@pytest.mark.parametrize(("tool", "form"), REPORTS)
def test_a_later_side_that_is_cut_never_passes(tool, form, tmp_path):
    for cut in cuts(f"{tool}/after.{form}", tmp_path):
        report = unless_refused(f"{tool}/before.{form}", cut)
        assert report is None or report.judgement.verdict == "block"


# Cut between two of go's packages or cargo's targets, a log is that of a smaller run.
@pytest.mark.parametrize(("tool", "form"), [report for report in REPORTS if not report[0].startswith(("go", "cargo"))])
def test_an_earlier_side_that_is_cut_hides_no_case(tool, form, tmp_path):
    after = f"{tool}/after.{form}"
    whole = flipped(f"{tool}/before.{form}", after)
    for cut in cuts(f"{tool}/before.{form}", tmp_path):
        report = unless_refused(cut, after)
        assert report is None or report.cells == whole.cells
