"""The definition of done: an agent that has edited may stop once `gate check` passes, or has told it why not."""

from contextlib import nullcontext

from gate.agents.conversation import Turn
from gate.agents.events import Reply
from gate.agents.watch import Watch
from gate.errors import GateError
from gate.model.finding import Action, Cell, Class, Source, Verdict
from gate.model.plan import Narrowing
from gate.model.report import Report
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
    try:
        report = _check(watch)
    except GateError as error:
        reply.for_user.append(escape.line(f"gate could not check the agent's changes: {error.problem}"))
        conversation.owes_a_check = False
        raise
    conversation.owes_a_check = False
    if report is None:
        return
    findings, verdict = report.judgement.findings, report.judgement.verdict
    worse = {one.subject for one in findings if one.class_ is Class.REGRESSION and one.source is not Source.LINT}
    turn.regressions = max(turn.regressions, len(worse.difference(conversation.blamed_before(turn))))
    turn.blamed = sorted(worse)
    if verdict is not Verdict.PASS and may_send_back and turn.sent_back is None:
        reason = f"{_ADVICE[verdict]}\n\n{text.report(report, text.Style()).strip()}"
        reply.for_agent[conversation.id], turn.sent_back = reason, hashed(reason)
        conversation.owes_a_check = True
        return
    stopping = [phrases.name(one) for one in findings if one.action in (Action.BLOCK, Action.INCONCLUSIVE)]
    if stopping:
        reply.for_user.append(_listed(f"{verdict.upper()}: {phrases.verdict(report)}", stopping))
    if rewritten := [one.subject for one in findings if one.cell is Cell.REWRITTEN]:
        reply.for_user.append(_listed("the agent changed what these tests expect", rewritten))


def _check(watch: Watch) -> Report | None:
    from gate.workflows import check, plan

    with watch.against(watch.base()) as current:
        if not current.config.hooks.check_on_stop:
            return None
        options = check.CheckOptions(by_an_agent=True)
        check.refuse_bad_usage(current, options)
        return check.run(current, plan.make(current, Narrowing()), options, lambda *_: nullcontext())


def _listed(what: str, names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" * (len(names) > _SHOWN)
    return escape.line(f"gate: {what}: {', '.join(names[:_SHOWN])}{more}. `gate check` has the details.")
