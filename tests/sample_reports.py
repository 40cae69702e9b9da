"""Plans and reports as plain data, for the tests of renderers."""

from harness import configured

from gate.model.change import Base, Change, FileChange, Head, Snapshot, Status
from gate.model.command import Command, Kind
from gate.model.finding import TEST_CELLS, Cell, Class, Finding, Source
from gate.model.plan import Classification, Graph, Plan, Radius
from gate.model.report import Report
from gate.model.results import Exit, Run
from gate.workflows import ruling

SOURCE, TESTS = "lib/sums.py", "tests/test_sums.py"
PYTEST = ("python", "-m", "pytest", TESTS)
CONFIG = configured()


def plan_for(*changed, dependents=None, tests=(TESTS,)):
    """A plan for edits to the files in `changed`. By default one source file has one test file."""
    changed = changed or (SOURCE,)
    snapshot = Snapshot("1" * 40, dict.fromkeys((*changed, *tests), "2" * 40), read_blobs=None)
    files = tuple(FileChange(path, Status.MODIFIED) for path in changed)
    command = Command(PYTEST, kind=Kind.TEST)
    return Plan(
        root="/shop",
        change=Change(Base("3" * 40, "HEAD"), Head.WORKTREE, None, snapshot, snapshot, files),
        classification=Classification(("source-local",)),
        radius=Radius(tests=tuple(tests)),
        graph=Graph(dependents or {SOURCE: [TESTS]}, tests=frozenset(tests)),
        packages=(),
        commands=(command,),
        left_out=(),
        discovered=(command,),
        diagnostics=(),
        rejected=(),
        code=frozenset(changed),
        code_test_required=True,
    )


def failing(name="test_add", message="assert -1 == 3", cell=Cell.REGRESSED, **fields):
    """A test that fails at the head."""
    defaults = {"path": TESTS, "line": 5, "base": "passed 2 of 2", "head": "failed 3 of 3"}
    return Finding(Source.TEST, cell, f"{TESTS}::{name}", message, **defaults | fields)


def reviewed(text="odd", class_=Class.REGRESSION, **fields):
    """A reviewer's finding."""
    return Finding(Source.REVIEW, Cell.REPORTED, text, text, class_, **{"path": "a.py", "line": 3} | fields)


def check_report(*findings, plan=None, override=None):
    plan = plan or plan_for()
    cells = {cell: tuple(finding.subject for finding in findings if finding.cell is cell) for cell in TEST_CELLS}
    run = Run("head", "tests", PYTEST, "", Exit(1), ".gate/logs/1/head.log")
    judgement = ruling.judge(findings, CONFIG, ruling.Leniency(override=override))
    return Report("check", judgement, plan.change, plan, cells=cells, runs=(run,), ran=len(findings))


def review_report(*findings, override=None):
    return Report("review", ruling.judge(findings, CONFIG, ruling.Leniency(override=override)), inputs=("f.json",))
