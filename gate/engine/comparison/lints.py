"""Comparing a linter or type checker that fails at the head, diagnostic by diagnostic."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gate.engine import triage
from gate.engine.comparison import completeness, remedies
from gate.engine.comparison.commands import CommandRun, about_a_command
from gate.engine.comparison.completeness import Ending, ExitCodes
from gate.engine.comparison.requests import Conclusion, Inquiry, Run, Where
from gate.model.command import Command, steps_of
from gate.model.config import FindingWords
from gate.model.finding import Cell, Class, Finding
from gate.model.results import Exit
from gate.model.sides import BaseDependencies

_CLEAN = CommandRun(Exit(0))


@dataclass(frozen=True)
class LintFacts:
    command: Command
    head: CommandRun
    words: FindingWords
    usual_exit_codes: tuple[int, ...] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    only_new_files: bool = False  # the base has none of the files that it was given
    changed_dependencies: frozenset[str] = frozenset()  # the files, where dependencies bear on its diagnostics
    base_dependencies: BaseDependencies = BaseDependencies.SHARED
    steps_run_elsewhere: frozenset[str] = frozenset()  # steps whose tools the plan also runs by themselves

    def conclude(self, inquiry: Inquiry[CommandRun]) -> Conclusion:
        if self.only_new_files:
            return self._judge(_CLEAN, self.head)
        if self.changed_dependencies and self.base_dependencies is BaseDependencies.ON_REQUEST:
            base = inquiry.ask(Run(Where.BASE_FROM_LOCKFILE))
            if not base.side_problem:
                return self._on_equal_terms(inquiry, base)
        base = inquiry.ask(Run(Where.BASE))
        if base.side_problem:
            return self._unverified(f"The base could not run it: {base.side_problem}")
        conclusion = self._judge(base, self.head)
        has_old_errors = not base.exit.ok and any(finding.cell is Cell.UNCHANGED for finding in conclusion.findings)
        if has_old_errors and self.changed_dependencies and self.base_dependencies is not BaseDependencies.OWN:
            changed = min(self.changed_dependencies)
            message = f"The change alters {changed}, so these errors may come from the new dependencies."
            conclusion.findings += self._unverified(message, base, remedies.INSTALL_AT_THE_BASE).findings
        return conclusion

    def _on_equal_terms(self, inquiry: Inquiry[CommandRun], base: CommandRun) -> Conclusion:
        """The base had its lockfile's tools, and the head the user's, which may be newer."""
        conclusion = self._judge(base, self.head)
        if not _has_new_errors(conclusion):
            return conclusion
        head = inquiry.ask(Run(Where.HEAD_FROM_LOCKFILE))
        if head.side_problem or not head.complete:
            return conclusion
        if _has_new_errors(again := self._judge(base, head)):
            return again
        return self._unverified(remedies.WRONG_INSTALLATION, base, remedies.REINSTALL)

    def _judge(self, base: CommandRun, head: CommandRun) -> Conclusion:
        compared = triage.compare(base.diagnostics, head.diagnostics, self.words, self.renames)
        conclusion = Conclusion(vouches=True)
        if base.complete and head.complete:
            conclusion.fixed_findings = compared.fixed

        # What only the head reports may be old, if the base did not get that far.
        base_tools, unreached = {finding.tool for finding in base.diagnostics}, self._later_steps(base)
        uncompared: set[int] = set()
        for finding in compared.findings:
            own_steps = set() if finding.tool in base_tools else set(self._steps_of(finding.tool, unreached))
            if finding.cell is Cell.UNCHANGED:
                conclusion.findings.append(finding)
            elif base.complete and not own_steps:
                conclusion.findings.append(replace(finding, reproduce=self.command.typed()))
            else:
                uncompared |= own_steps

        if base.exit.ok and not head.exit.ok and not _has_new_errors(conclusion):
            conclusion.findings = self._failing_on_warnings(conclusion.findings, base, head)
        elif base.exit.ok and not head.exit.ok:  # Waiving the errors must not hide warnings that fail it as well.
            strict = self.words.fail_on_warnings
            conclusion.findings = [_blamed(found) if found.tool in strict else found for found in conclusion.findings]
        for shortfall in self._shortfalls(base, head, [unreached[index] for index in sorted(uncompared)]):
            conclusion.findings += self._unverified(shortfall.message, base, shortfall.remedy).findings
        return conclusion

    def _failing_on_warnings(self, findings: list[Finding], base: CommandRun, head: CommandRun) -> list[Finding]:
        """The command newly fails without a new error. Its new warnings are the regressions, and can be waived."""
        may_have_another_cause = bool(self._later_steps(head))
        if may_have_another_cause or all(finding.cell is Cell.UNCHANGED for finding in findings):
            return [*findings, about_a_command(self.command, Cell.REGRESSED, head, base=str(base.exit))]
        return [_blamed(finding) for finding in findings]

    def _shortfalls(self, base: CommandRun, head: CommandRun, uncompared: list[str]) -> list[completeness.Shortfall]:
        tools = {finding.tool for run in (base, head) for finding in run.diagnostics}
        formats = (form for name, form in self.words.formats.items() if (form.tool or name) in tools)
        own_codes = {*self.command.output.exit_codes, *(code for form in formats for code in form.exit_codes)}
        exit_codes = ExitCodes(self.usual_exit_codes, own_codes)
        found = list(completeness.shortfalls(self._ending(head), self._ending(base), exit_codes))
        if not base.complete:
            message = "It crashed or stopped early at the base, so it is not known which diagnostics are new."
            found.append(completeness.Shortfall(message, remedies.FIX_OR_SKIP))
        if steps := [step for step in uncompared if step not in self.steps_run_elsewhere]:
            message = f"The base stops at old diagnostics, so its later step `{steps[0]}` was not compared."
            found.append(completeness.Shortfall(message, remedies.SPLIT_THE_SCRIPT))
        return found

    def _ending(self, run: CommandRun) -> Ending:
        problem = None if run.complete else "it crashed or stopped early, so it may have more diagnostics."
        unreached = tuple(step for step in self._later_steps(run) if step not in self.steps_run_elsewhere)
        failures = 0 if run.exit.ok else len(run.diagnostics)
        return Ending(run.exit.code, failures, problem, unreached)

    def _later_steps(self, run: CommandRun) -> tuple[str, ...]:
        """A script stops at its first failure, so it may never have got to these."""
        if run.exit.ok:
            return ()
        steps, tools = self.command.steps, {finding.tool for finding in run.diagnostics}
        last_reached = max((min(self._steps_of(tool, steps), default=0) for tool in tools), default=0)
        return steps[last_reached + 1 :]

    def _steps_of(self, tool: str | None, steps: tuple[str, ...]) -> list[int]:
        return steps_of(tool, steps, self.words.programs)

    def _unverified(self, message: str, base: CommandRun | None = None, remedy: str | None = None) -> Conclusion:
        before = str(base.exit) if base else None
        finding = about_a_command(self.command, Cell.UNVERIFIED, self.head, message, before, remedy)
        return Conclusion([finding], vouches=True)


def _blamed(finding: Finding) -> Finding:
    """As a regression, unless the base has it too."""
    return finding if finding.cell is Cell.UNCHANGED else finding.but(class_=Class.REGRESSION, class_stated=True)


def _has_new_errors(conclusion: Conclusion) -> bool:
    return any(finding.class_ is Class.REGRESSION for finding in conclusion.findings)
