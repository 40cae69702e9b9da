"""gate review on what the real linters wrote. fixtures/README.md says how each report was made."""

from functools import cache
from pathlib import Path

import pytest
from harness import configured

from gate.errors import GateError
from gate.reports import findings
from gate.reports.source import Source
from gate.workflows import review
from gate.workflows.ruling import Leniency
from gate.workflows.session import Place

FIXTURES = Path(__file__).parent / "fixtures"
OLD, WORSE, NOTED = "pre-existing", "regression", "observation"
config = cache(configured)


def reviewed(before, after, form=None):
    return review.run(Place(FIXTURES, config()), review.ReviewOptions([str(after)], [str(before)], form), Leniency())


def listed(report):
    found = [(str(finding.class_), finding.path, finding.line, finding.code) for finding in report.judgement.findings]
    return sorted(found, key=str)


def uncoded(found):
    return [(*finding[:3], None) for finding in found]


PY, JS, TS, RS = "shop/größe cart.py", "src/größe cart.js", "src/größe (cart).ts", "cart/src/lib.rs"
PYFLAKES = [(OLD, PY, 3, "F401"), (OLD, PY, 8, "F821"), (WORSE, PY, 9, "F821")]
RUFF = [*PYFLAKES, (WORSE, "shop/load.py", 2, "invalid-syntax")]
RUFF_FULL = [*PYFLAKES, (WORSE, "shop/load.py", 1, "invalid-syntax")]  # it points at the line before the file's end
PYLINT = [
    (OLD, PY, 1, "W2402"),
    (OLD, PY, 3, "W0611"),
    (OLD, PY, 8, "E0602"),
    (WORSE, PY, 9, "E0602"),
    (WORSE, "shop/load.py", 1, "E0001"),
]
ESLINT = [
    (OLD, JS, 3, "no-unused-vars"),
    (OLD, JS, 4, "no-undef"),
    (NOTED, JS, 5, "eqeqeq"),
    (WORSE, JS, 6, "no-undef"),
    (WORSE, "src/load.js", 1, None),
    (NOTED, "lib/clean.js", 1, None),
]
TSC = [(OLD, TS, 3, "TS2322"), (WORSE, TS, 4, "TS2322"), (WORSE, TS, 6, "TS2741")]
VET = [
    (OLD, "cart/größe.go", 7, "printf"),
    (WORSE, "cart/größe.go", 8, "printf"),
    (OLD, "pool/pool.go", 6, "copylocks"),
]
VET_UNBUILT = [(OLD, "cart/cart.go", 5, "printf"), (WORSE, "pool/pool.go", 3, None)]
CLIPPY = [(OLD, RS, 3, "clippy::needless_return"), (NOTED, RS, 4, "clippy::len_zero"), (WORSE, RS, 5, "clippy::eq_op")]

# The folder, the format of each side, the findings, and how many were fixed.
# A tool that stopped early cannot show that any was.
PAIRS = [
    *(("ruff", form, form, RUFF, 1) for form in ("json", "jsonl", "sarif", "rdjson")),
    *(("ruff", "json", form, RUFF, 1) for form in ("jsonl", "sarif", "rdjson")),
    ("ruff", "txt", "txt", RUFF_FULL, 1),
    ("ruff", "sarif", "txt", RUFF_FULL, 1),
    ("flake8", "txt", "txt", [*PYFLAKES, (WORSE, "shop/load.py", 1, "E999")], 1),
    ("pylint", "txt", "txt", PYLINT, 2),
    *(("eslint", old, new, ESLINT, 1) for old in ("json", "txt") for new in ("json", "txt")),
    *(("tsc", old, new, TSC, 1) for old in ("txt", "pretty.txt") for new in ("txt", "pretty.txt")),
    ("go-vet", "json", "json", VET, 1),
    ("go-vet", "txt", "txt", uncoded(VET), 1),
    ("go-vet-unbuilt", "json", "json", VET_UNBUILT, 0),
    ("go-vet-unbuilt", "txt", "txt", uncoded(VET_UNBUILT), 0),
    ("clippy", "jsonl", "jsonl", CLIPPY, 0),
    ("clippy", "txt", "txt", uncoded(CLIPPY), 0),
    *(("cargo-check", form, form, [(WORSE, RS, 3, "E0308")], 0) for form in ("jsonl", "txt")),
]
REPORTS = [(tool, old) for tool, old, new, *_ in PAIRS if old == new]


@pytest.mark.parametrize(("tool", "old", "new", "found", "fixed"), PAIRS, ids=["-".join(pair[:3]) for pair in PAIRS])
def test_each_diagnostic_gets_its_class(tool, old, new, found, fixed):
    report = reviewed(f"{tool}/before.{old}", f"{tool}/after.{new}")
    stopped = tool in ("go-vet-unbuilt", "clippy", "cargo-check")  # the later side does not compile
    about_the_report = [(NOTED, None, None, None)] if stopped else []
    assert listed(report) == sorted(found + about_the_report, key=str)
    assert any(finding.cell == "incomplete" for finding in report.judgement.findings) == stopped
    assert (report.judgement.verdict, report.fixed_findings) == ("block", fixed)


@pytest.mark.parametrize(("tool", "form"), REPORTS)
def test_the_same_diagnostics_in_another_folder_pass(tool, form, tmp_path):
    text = (FIXTURES / tool / f"after.{form}").read_text("utf-8")
    (tmp_path / "moved").write_text(text.replace("/after/", "/builds/7/shop/"), "utf-8")
    report = reviewed(f"{tool}/after.{form}", tmp_path / "moved")
    stopped = tool == "go-vet-unbuilt"  # a package that does not compile is not vetted
    assert {finding.cell for finding in report.judgement.findings} == {"unchanged", *["incomplete"] * stopped}
    assert (report.judgement.verdict, report.fixed_findings) == ("inconclusive" if stopped else "pass", 0)


@pytest.mark.parametrize(("tool", "found"), [("ruff", RUFF_FULL), ("pylint", PYLINT)])
def test_naming_a_tool_reads_all_of_its_patterns(tool, found):
    assert listed(reviewed(f"{tool}/before.txt", f"{tool}/after.txt", tool)) == sorted(found, key=str)


def test_a_new_pylint_warning_is_an_observation():
    report = reviewed("pylint/after.txt", "pylint/before.txt")
    assert [finding for finding in listed(report) if finding[0] != OLD] == [
        (NOTED, PY, 2, "W0611"),
        (NOTED, PY, 6, "W0107"),
    ]
    assert report.judgement.verdict == "pass"


def test_go_vet_json_with_every_package_clean_passes(tmp_path):
    (tmp_path / "clean").write_text("{}\n{}\n{}\n")
    report = reviewed("go-vet/before.json", tmp_path / "clean")
    assert (report.judgement.verdict, report.fixed_findings) == ("pass", 3)


@pytest.mark.parametrize(
    ("tool", "form"), [(tool, form) for tool, form in REPORTS if tool in ("go-vet-unbuilt", "cargo-check")]
)
def test_a_compile_error_makes_a_listing_partial(tool, form):
    sides = (Source(side, FIXTURES / tool / f"{side}.{form}") for side in ("before", "after"))
    assert [findings.read(side, config().findings).partial for side in sides] == [False, True]


# Console text has no mark of its end, and neither has a series of JSON objects that is cut between two.
@pytest.mark.parametrize(("tool", "form"), [report for report in REPORTS if not report[1].endswith("txt")])
def test_json_that_is_cut_is_refused(tool, form, tmp_path):
    whole, cut = (FIXTURES / tool / f"after.{form}").read_bytes().rstrip(), tmp_path / "cut-report"
    points = {len(whole) * eighth // 8 for eighth in range(1, 8)} | {len(whole) - 1}
    if tool in ("clippy", "cargo-check"):
        points.add(whole.rfind(b"\n") + 1)
    for point in sorted(point for point in points if point > whole.find(b'"')):
        cut.write_bytes(whole[:point])
        with pytest.raises(GateError, match="cut-report"):
            reviewed(f"{tool}/before.{form}", cut)
