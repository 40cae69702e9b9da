"""Building a package's metadata in a clone of the head, and if that fails in a clone of the base."""

from dataclasses import replace

from gate import process
from gate.discovery.files import Files
from gate.execution.launch import Finished
from gate.languages import packaging
from gate.languages.manifests import BuildSite, MetadataBuild, NotBuilt
from gate.model import paths
from gate.model.command import Command
from gate.model.finding import Cell, Finding, Source
from gate.workflows.checking.context import Context
from gate.workflows.checking.contributions import Contribution


def compare(context: Context, command: Command) -> Contribution:
    manifest = command.origin.source
    subject = f"the metadata of {manifest}"
    build = packaging.metadata_build(Files(context.plan.change.after), command.folder)
    assert build is not None, "the command was planned from this build"
    head = _run(context, build, command, command.folder, at_head=True)
    if isinstance(head, NotBuilt):
        message = f"It was not built, because {head.reason}. gate checked the manifest and the files that it names."
        remedy = "Install the package's build requirements to have it built as well."
        return Contribution([Finding(Source.COMMAND, Cell.MISSING_TOOL, subject, message, remedy=remedy)])
    if head.exit.ok:
        return Contribution(vouches=True, clean=True)
    failure = Finding(
        Source.COMMAND,
        Cell.REGRESSED,
        subject,
        path=manifest,
        detail=head.tail(),
        head=str(head.exit),
        reproduce=command.typed(build.by_hand),
    )
    return Contribution([_compared_with_the_base(context, command, failure)])


def _compared_with_the_base(context: Context, command: Command, failure: Finding) -> Finding:
    change, manifest = context.plan.change, command.origin.source
    old_manifest = next((old for old, new in change.renames.items() if new == manifest), manifest)
    folder = paths.parent(old_manifest)
    build = packaging.metadata_build(Files(change.before), folder)
    if build is None:
        return replace(failure, message="It does not build.", base="had no package to build")
    base = _run(context, build, command, folder, at_head=False)
    if isinstance(base, NotBuilt):
        message = f"It does not build, and the base's could not be tried, because {base.reason}."
        return replace(failure, cell=Cell.UNVERIFIED, message=message)
    if base.exit.ok:
        return replace(failure, message="It no longer builds.", base=str(base.exit))
    return replace(failure, cell=Cell.STILL_FAILING, message="It builds on neither side.", base=str(base.exit))


def _run(context: Context, build: MetadataBuild, command: Command, folder: str, at_head: bool) -> Finished | NotBuilt:
    """`folder` is where the package is on that side."""
    session = context.session
    site = BuildSite(
        session.repo.root, session.repo.env, context.config.discovery, session.scratch, context.launcher.private_folder
    )
    argv = build.prepare(command, site)
    if isinstance(argv, NotBuilt):
        return argv
    side = context.sides.disposable(at_head)
    if side.problem:
        return NotBuilt(side.problem)
    job = context.job(side, replace(command, folder=folder), "metadata")
    with process.shielded():
        finished = job.finish(job.start(argv), command.run)
    if build.unavailable_status is not None and finished.exit.code == build.unavailable_status:
        last_line = finished.tail().rpartition("\n")[2]
        return NotBuilt(last_line)
    return finished
