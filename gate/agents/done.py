"""The definition of done: an agent that has edited may stop once `gate check` passes, or has told it why not."""

from gate.agents.conversation import Turn
from gate.agents.events import Reply
from gate.agents.watch import Watch
from gate.model.finding import Cell, Class, Source, Verdict
from gate.model.plan import Narrowing
from gate.model.progress import quietly
from gate.model.report import Report
from gate.model.words import some
from gate.quality.intake import hashed
from gate.render import escape, phrases, text

_ADVICE = {
    Verdict.BLOCK: "gate found that your changes made something worse. Mend the code, and not a test's expectation,"
    " unless the user asked for that.",
    Verdict.INCONCLUSIVE: "gate cannot vouch for your changes. Do what it says, or tell the user why you cannot.",
}
_SHOWN = 5


def hold(watch: Watch, turn: Turn, may_send_back: bool, reply: Reply) -> None:
    conversation = watch.conversation
    report = _check(watch)
    conversation.owes_a_check = False
    if report is None:
        return
    findings, verdict = report.judgement.findings, report.judgement.verdict
    worse = {one.subject for one in findings if one.class_ is Class.REGRESSION and one.source is not Source.LINT}
    # A turn that was cut short is checked at the end of a later one.
    author = next((one for one in reversed(conversation.turns) if one.edits or one.edited), turn)
    author.regressions = max(author.regressions, len(worse.difference(conversation.blamed_before(author))))
    author.blamed = sorted(worse)
    if verdict is not Verdict.PASS and may_send_back and turn.sent_back is None:
        reason = f"{_ADVICE[verdict]}\n\n{text.report(report, text.Style()).strip()}"
        reply.for_agent[conversation.id], turn.sent_back = reason, hashed(reason)
        conversation.owes_a_check = True
        return
    stopping = [phrases.name(one) for one in findings if one.stops]
    if stopping:
        reply.for_user.append(_listed(f"{verdict.upper()}: {phrases.verdict(report)}", stopping))
        logs = (run.log.rpartition("/")[0] for run in report.runs[:1] if run.log)
        reply.for_user += [f"gate: the runs' output is in {folder}." for folder in logs]
    if rewritten := [one.subject for one in findings if one.cell is Cell.REWRITTEN]:
        reply.for_user.append(_listed("the agent changed what these tests expect", rewritten))


def _check(watch: Watch) -> Report | None:
    from gate.workflows import check, plan

    with watch.against(watch.base()) as current:
        if not current.config.hooks.check_on_stop:
            return None
        options = check.CheckOptions(by_an_agent=True)
        check.refuse_bad_usage(current, options)
        return check.run(current, plan.make(current, Narrowing()), options, quietly)


def _listed(what: str, names: list[str]) -> str:
    return escape.line(f"gate: {what}: {some(names, _SHOWN)}.")
