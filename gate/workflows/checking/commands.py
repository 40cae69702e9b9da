"""Commands that are not test runners: compared by diagnostic where gate can read them, else by exit status."""

from dataclasses import dataclass, field, replace

from gate.checkout.side import Side
from gate.engine import attempts
from gate.engine.confirm import Ask, Attempt, tally
from gate.engine.planner import operand
from gate.model import paths
from gate.model.change import Change, Status
from gate.model.command import STATIC, TESTING, Command
from gate.model.finding import Cell, Finding, Source
from gate.runners.launch import Finished
from gate.workflows.checking import lints
from gate.workflows.checking.context import Context, Contribution


def compare(context: Context, command: Command) -> Contribution:
    comparison = _Comparison(context, command)
    comparison.run()
    return comparison.result


def base_argv(command: Command, change: Change) -> tuple[str, ...] | None:
    """None if every file that it was given is new."""
    if command.files is None:
        return command.run
    earlier = {new: old for old, new in change.renames.items()}
    files = [old for path in command.files if (old := earlier.get(path, path)) in change.before]
    return (*command.run, *(operand(paths.relative(path, command.folder)) for path in files)) if files else None


@dataclass
class _Comparison:
    context: Context
    command: Command
    result: Contribution = field(default_factory=Contribution)

    def run(self) -> None:
        command, sides = self.command, self.context.sides
        if problem := sides.head().problem:
            self._report(Cell.INCOMPLETE, None, f"The head could not be prepared: {problem}")
            return
        linting = lints.Lints(self.context, command) if command.kind in STATIC else None
        head, said = (
            linting.execute(sides.head(), command.argv)
            if linting
            else (self._execute(sides.head(), command.argv), None)
        )
        if head.exit.ok:
            self.result.vouches = self.result.clean = True
            self._deleted_tests()
        elif linting and said and said.remarks:
            outcome = linting.against_the_base(said, base_argv(command, self.context.plan.change))
            self.result.findings += outcome.compared.findings
            self.result.fixed_findings += outcome.compared.fixed
            self.result.vouches = True
            if outcome.cell:
                self._report(outcome.cell, head, outcome.message, outcome.base, outcome.remedy)
        else:
            self._by_exit_status(head)

    def _by_exit_status(self, head: Finished) -> None:
        command, sides = self.command, self.context.sides
        missing = self.context.job(sides.head(), command, "").is_missing(head)
        touched = any(paths.join(command.folder, word) in self.context.plan.change.paths for word in command.run)
        if head.exit.code is None and not touched:
            self._missing(head)
            return
        argv = base_argv(command, self.context.plan.change)
        if argv is None and missing:
            self._missing(head)
        elif argv is None:  # every file that it was given is new
            crashed = bool(command.exit_codes) and head.exit.code not in command.exit_codes
            self._report(Cell.UNVERIFIED if crashed else Cell.REGRESSED, head, base="had none of these files")
        elif problem := sides.base().problem:
            self._report(Cell.UNVERIFIED, head, f"The base could not run it: {problem}")
        elif (base := self._execute(sides.base(), argv)).exit.ok:
            self._worse(head, argv)
        elif missing:
            self._missing(head)
        else:
            message = "It fails on both sides, and its exit status cannot show whether something more is broken."
            self._report(Cell.UNVERIFIED, head, message, str(base.exit), lints.MEND)

    def _deleted_tests(self) -> None:
        plan, command = self.context.plan, self.command
        if command.kind not in TESTING or any(one.runner or one.report for one in plan.commands if one.kind in TESTING):
            return
        deleted = {file.path for file in plan.change.files if file.status is Status.DELETED}
        for path in sorted(deleted.intersection(self.context.changed("tests"))):
            if paths.within(path, command.folder):
                message = f"Deleted, and `{command.line}` cannot show whether it would have caught something."
                self.result.findings.append(Finding(Source.COMMAND, Cell.RETIRED, path, message, path=path))

    def _execute(self, side: Side, argv: tuple[str, ...]) -> Finished:
        return self.context.job(side, self.command, self.command.kind).execute(argv)

    def _worse(self, head: Finished, before: tuple[str, ...]) -> None:
        if self.command.kind not in TESTING:
            self._report(Cell.REGRESSED, head, base="exited 0")
            return
        sides = self.context.sides

        def rerun(asks: list[tuple[Ask, list[str]]]) -> list[attempts.Failed]:
            runs = [(sides.head(), self.command.argv) if ask.head else (sides.base(), before) for ask, _ in asks]
            return [{"": not self._execute(*run).exit.ok} for run in runs]

        tried = {"": [Attempt(Ask(batch=True, head=True), True), Attempt(Ask(batch=False, head=False), False)]}
        cell = attempts.confirm(tried, set(), rerun, self.context.config.flakes)[""]
        self._report(Cell.REGRESSED if cell is Cell.REGRESSED else Cell.FLAKY, head, base=tally(tried[""], head=False))
        last = self.result.findings[-1]
        self.result.findings[-1] = replace(last, head=f"{head.exit}; {tally(tried[''], head=True)}")
        self.result.vouches = True

    def _missing(self, head: Finished) -> None:
        essential = self.command.stated or self.command.kind in TESTING
        cell = Cell.MISSING_RUNNER if essential else Cell.MISSING_TOOL
        remedy = "Install it, or " + (
            "change the command." if essential else f"leave it out with --skip {self.command.kind}."
        )
        self._report(cell, head, "Its tool is not installed, so it did not run.", remedy=remedy)

    def _report(
        self, cell: Cell, head: Finished | None, message: str = "", base: str | None = None, remedy: str | None = None
    ) -> None:
        command = self.command
        if not command.required and cell is not Cell.REGRESSED:
            cell = Cell.STILL_FAILING if cell is Cell.UNVERIFIED else Cell.MISSING_TOOL
        line = command.typed()
        excerpt = Finished.start if command.kind in STATIC else Finished.tail
        self.result.findings.append(
            Finding(
                Source.COMMAND,
                cell,
                line,
                message or f"The {command.kind} command {head.exit if head else ''}.",
                tool=paths.name(command.run[2] if command.run[1:2] == ("-m",) and command.run[2:] else command.run[0]),
                base=base,
                head=str(head.exit) if head and base else None,
                detail=(head.exit.failure or excerpt(head)) if head else "",
                remedy=remedy,
                reproduce=line if cell in (Cell.REGRESSED, Cell.FLAKY) else None,
            )
        )
