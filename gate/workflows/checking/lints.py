"""A linter or type checker that fails at the head, compared with the base diagnostic by diagnostic."""

import re
from dataclasses import asdict, dataclass, replace

from gate import __version__
from gate.checkout.side import Side
from gate.engine import remarks
from gate.engine.anchors import Anchors
from gate.ledger.cache import digest
from gate.model.command import Command, Kind, steps_of
from gate.model.finding import Cell, Class
from gate.model.remark import Remark
from gate.reports import findings, source
from gate.runners import written
from gate.runners.launch import Finished
from gate.workflows.checking.context import DRIFTED, REINSTALL, Context
from gate.workflows.review import anchored

MEND = "Make it pass, or leave it out with --skip KIND or a command of your own in gate.yaml."
_SHELF, _KEPT = "diagnostics", 24


@dataclass(frozen=True)
class Diagnosed:
    """What one run said."""

    code: int | None
    remarks: tuple[Remark, ...]
    whole: bool  # it did not crash or stop early


@dataclass(frozen=True)
class Outcome:
    """The diagnostics, and what is left to say about the command as a whole."""

    compared: remarks.Compared
    cell: Cell | None = None
    message: str = ""
    base: str | None = None
    remedy: str | None = None


@dataclass(frozen=True)
class Lints:
    context: Context
    command: Command

    def execute(self, side: Side, argv: tuple[str, ...]) -> tuple[Finished, Diagnosed]:
        job = self.context.job(side, self.command, self.command.kind)
        done, files = written.execute(job, argv, self.context.config.findings.env)
        listings = []
        try:
            for name, path in [] if done.exit.ok else files or [("its output", done.log)]:
                with source.opened(name, path) as one:
                    listings.append(findings.read(one, self.context.config.findings))
        except source.Unreadable:
            listings = []
        anchor = Anchors(side.snapshot.files, str(side.root), self.command.folder)
        said = (replace(one, message=side.portable(one.message)) for listing in listings for one in listing.remarks)
        found = tuple(one for one in anchored(said, anchor) if not one.path or (side.root / one.path).exists())
        codes = self.command.exit_codes
        crashed = done.exit.timed_out or (done.exit.code or 0) < 0 or bool(codes and done.exit.code not in codes)
        whole = done.exit.ok or (bool(found) and not crashed and not any(listing.partial for listing in listings))
        return done, Diagnosed(done.exit.code, found, whole and "Traceback (most recent" not in done.tail())

    def against_the_base(self, head: Diagnosed, argv: tuple[str, ...] | None) -> Outcome:
        """`argv` is the command for the base, or None if every file that it was given is new."""
        context, cache = self.context, self.context.session.state.cache
        if argv is None:
            return self._judge(Diagnosed(0, (), True), head)
        upgraded = context.changed_dependencies(self.command) if self.command.kind is Kind.TYPECHECK else ()
        if not upgraded and (kept := cache.get(_SHELF, self._key(argv))):
            outcome = self._judge(Diagnosed(kept["code"], tuple(Remark(**one) for one in kept["remarks"]), True), head)
            if all(one.cell is Cell.UNCHANGED for one in outcome.compared.findings) and not outcome.cell:
                return outcome  # a kept answer can only show that nothing is new
        own = context.sides.base_with_own_dependencies(self.command) if upgraded else None
        own = None if own and own.problem else own
        side = own or context.sides.base()
        if side.problem:
            return Outcome(remarks.Compared([], []), Cell.UNVERIFIED, f"The base could not run it: {side.problem}")
        base = self.execute(side, argv)[1]
        if base.whole and base.remarks and not upgraded:
            cache.put(_SHELF, {self._key(argv): asdict(base)}, _KEPT)
        outcome = self._judge(base, head)
        if own and _is_worse(outcome.compared):
            return self._on_equal_terms(base, outcome)
        if upgraded and not (own or base.code == 0 or outcome.cell or _is_worse(outcome.compared)):
            message = f"The change alters {min(upgraded)}, so these errors may come from the new dependencies."
            remedy = "Install the base's own dependencies with baseline.setup in gate.yaml."
            return Outcome(outcome.compared, Cell.UNVERIFIED, message, f"exited {base.code}", remedy)
        return outcome

    def _on_equal_terms(self, base: Diagnosed, outcome: Outcome) -> Outcome:
        """The base had its lockfile's tools, and the head the user's, which may be newer."""
        side = self.context.sides.head_with_own_dependencies(self.command)
        if side is None or side.problem or not (head := self.execute(side, self.command.argv)[1]).whole:
            return outcome
        again = self._judge(base, head) if head.code else None
        if again and _is_worse(again.compared):
            return again
        return Outcome(remarks.Compared([], []), Cell.UNVERIFIED, DRIFTED, f"exited {base.code}", REINSTALL)

    def _judge(self, base: Diagnosed, head: Diagnosed) -> Outcome:
        compared, before = self._compare(base, head), f"exited {base.code}"
        if base.code == 0:  # if they are only warnings, this project fails on them all the same
            return Outcome(compared, None if _is_worse(compared) else Cell.REGRESSED, base=before)
        unreached = [self._later_steps(side) for side in (base, head)]
        # What only the head reports may be old, if the base did not get that far.
        tools = {one.tool for one in base.remarks}
        known = [
            one
            for one in compared.findings
            if one.cell is Cell.UNCHANGED
            or (base.whole and (one.tool in tools or not steps_of(one.tool, unreached[0])))
        ]
        doubtful = len(known) < len(compared.findings)
        compared = remarks.Compared(known, compared.fixed if base.whole else [])
        if _is_worse(compared):
            return Outcome(compared)
        if not (base.whole and head.whole and base.code == head.code):
            where = "on both sides" if base.whole == head.whole else "at the head" if base.whole else "at the base"
            message = f"It crashed or stopped early {where}, so its diagnostics cannot show that nothing is worse."
            return Outcome(compared, Cell.UNVERIFIED, message, before, MEND)
        if steps := [step for step in unreached[0] * doubtful + unreached[1] if not self._is_planned(step)]:
            message = f"It stops at old diagnostics, so its later step `{steps[0]}` was not compared."
            remedy = "State each of its tools as a command of its own in gate.yaml."
            return Outcome(compared, Cell.UNVERIFIED, message, before, remedy)
        return Outcome(compared)

    def _later_steps(self, run: Diagnosed) -> tuple[str, ...]:
        """A script stops at its first failure, so it may never have got to these."""
        steps = self.command.steps
        places = [min(steps_of(tool, steps), default=0) for tool in {one.tool for one in run.remarks}]
        return steps[max(places, default=0) + 1 :]

    def _is_planned(self, step: str) -> bool:
        """Whether another of the plan's commands runs this step's tool."""
        verifiers = self.context.config.discovery.verifiers.values()
        patterns = [rf"(^|[\s/])({one.match})" for one in verifiers if re.search(rf"(^|[\s/])({one.match})", step)]
        others = (one for one in self.context.plan.commands if one != self.command and len(one.steps) == 1)
        return any(
            re.search(pattern, one.steps[0])
            for one in others
            if one.folder == self.command.folder
            for pattern in patterns
        )

    def _compare(self, base: Diagnosed, head: Diagnosed) -> remarks.Compared:
        session, command, words = self.context.session, self.command, self.context.config.findings
        old = remarks.findings(base.remarks, words, lambda *_: None)
        compared = remarks.compare(
            old, remarks.findings(head.remarks, words, session.changed_line), words, session.change.renames
        )
        line = command.typed()
        found = [replace(one, reproduce=line) if one.cell is Cell.NEW else one for one in compared.findings]
        return remarks.Compared(found, compared.fixed if head.whole else [])

    def _key(self, argv: tuple[str, ...]) -> str:
        context = self.context
        how = (self.command.identity, self.command.python, context.config.findings, context.config.baseline)
        return digest(__version__, context.plan.change.before.tree, argv, how)


def _is_worse(compared: remarks.Compared) -> bool:
    return any(one.class_ is Class.REGRESSION for one in compared.findings)
