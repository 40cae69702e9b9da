"""Whether the change that gate sees is the change that it was asked to judge."""

from collections.abc import Iterator

from gate.git import base, ci
from gate.model.change import Head, Status
from gate.model.finding import Cell, Finding, Source
from gate.workflows.session import Session


def doubts(session: Session, everything: bool = False) -> Iterator[Finding]:
    """With `everything` the whole suite runs, and an empty diff is expected."""
    if session.options.given:
        return  # an agent's turn, which is no build of CI's
    if absent := _absent_head(session):
        yield absent
    elif not everything and _compares_nothing(session):
        yield Finding(
            Source.PLAN,
            Cell.NOT_COMPARED,
            "the base",
            f"The base ({session.base.why}) is the head commit itself, so no commit was compared.",
            remedy="Name the base with --base REF (HEAD for uncommitted work), or run `gate check --all`.",
        )


def _absent_head(session: Session) -> Finding | None:
    """The checkout may be of another branch than the one that the build is for."""
    options = session.options
    if options.head is not None or options.base == "HEAD" or session.commit is None:
        return None  # the user has said what to judge
    expected = ci.heads(session.config, session.repo.env)
    tips = [session.commit, *base.merging(session.repo)]
    if not expected or any(base.contains(session.repo, tips, commit) for commit in expected):
        return None
    commit, why = next(iter(expected.items()))
    return Finding(
        Source.PLAN,
        Cell.NOT_COMPARED,
        "the head",
        f"This build is for commit {commit[:12]} ({why}), which the checkout does not contain.",
        remedy="Check that commit out, or name the commit to judge with --head REF.",
    )


def _compares_nothing(session: Session) -> bool:
    """A build step may have left files in the checkout, and those do not stand for the change."""
    options, change = session.options, session.change
    in_ci = ci.in_ci(session.config.ci, session.repo.env)
    has_ci_options = options.fetch or options.base_policy
    if change.base.sha != change.commit or not (in_ci or has_ci_options):
        return False
    if options.base == "HEAD" or change.head is Head.STAGED:
        return not change.files
    if (in_ci and has_ci_options) or change.base.why == base.NO_BRANCH_APPLIES:
        return True
    # This may be someone at work before their first commit on the branch.
    edits_code = any(session.config.language_of(file.path) for file in change.files)
    edits_tracked_files = any(file.status is not Status.ADDED for file in change.files)
    return not (edits_code or (edits_tracked_files and not in_ci))
