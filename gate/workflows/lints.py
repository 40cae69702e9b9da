"""A linter or type checker that fails at the head, compared with the base diagnostic by diagnostic."""

from dataclasses import asdict, dataclass, replace

from gate import __version__
from gate.checkout.side import Side
from gate.engine import remarks
from gate.engine.anchors import Anchors
from gate.ledger.cache import digest
from gate.model.command import Command, Kind, typed
from gate.model.finding import Cell, Class, Finding
from gate.model.remark import Remark
from gate.reports import findings, source
from gate.runners import written
from gate.runners.launch import Finished
from gate.workflows.context import Context
from gate.workflows.review import anchored

KINDS = (Kind.LINT, Kind.TYPECHECK)
_SHELF, _KEPT = "diagnostics", 24


@dataclass(frozen=True)
class Diagnosed:
    """What one run said."""

    code: int | None
    remarks: tuple[Remark, ...]
    whole: bool  # it did not crash or stop early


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

    def recall(self, head: Diagnosed, argv: tuple[str, ...]) -> remarks.Compared | None:
        """A kept answer can only show that nothing is new."""
        kept = self.context.session.state.cache.get(_SHELF, self._key(argv))
        if kept is None or not head.whole or kept["code"] != head.code:
            return None
        compared = self.compare(Diagnosed(kept["code"], tuple(Remark(**one) for one in kept["remarks"]), True), head)
        return None if any(one.cell is Cell.NEW for one in compared.findings) else compared

    def keep(self, base: Diagnosed, argv: tuple[str, ...]) -> None:
        if base.whole and base.remarks:
            self.context.session.state.cache.put(_SHELF, {self._key(argv): asdict(base)}, _KEPT)

    def compare(self, base: Diagnosed | None, head: Diagnosed) -> remarks.Compared:
        session, command, words = self.context.session, self.command, self.context.config.findings
        old = remarks.findings(base.remarks if base else (), words, lambda *_: None)
        compared = remarks.compare(
            old, remarks.findings(head.remarks, words, session.changed_line), words, session.change.renames
        )
        line = typed(command.argv, command.folder, command.env)
        found = [replace(one, reproduce=line) if one.cell is Cell.NEW else one for one in compared.findings]
        return remarks.Compared(found, compared.fixed if head.whole else [])

    def _key(self, argv: tuple[str, ...]) -> str:
        context = self.context
        how = (self.command.identity, self.command.python, context.config.findings, context.config.baseline)
        return digest(__version__, context.plan.change.before.tree, argv, how)


def is_worse(found: list[Finding]) -> bool:
    return any(one.class_ is Class.REGRESSION for one in found)
