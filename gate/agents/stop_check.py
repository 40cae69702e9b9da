"""Runs `gate check` when an agent that has edited wants to stop.

If the check does not pass, the agent is sent back to work, once in a turn. After that, the user is told.
"""

from collections.abc import Iterator

from gate.agents.conversation import Conversation, Turn
from gate.agents.events import Reply
from gate.agents.workspace import Workspace
from gate.model.finding import Cell, Class, Source, Verdict
from gate.model.plan import Narrowing
from gate.model.progress import quietly
from gate.model.report import Report
from gate.model.words import short_list
from gate.quality.strings import hashed
from gate.render import describe, escape, grouping, phrases, text
from gate.render.style import Style

_ADVICE = {
    Verdict.BLOCK: "gate found that your changes made something worse. Fix the code, and not a test's expectation,"
    " unless the user asked for that.",
    Verdict.INCONCLUSIVE: "gate cannot vouch for your changes. Do what it says, or tell the user why you cannot.",
}
_MOST_NAMES = 5


def run(workspace: Workspace, turn: Turn, may_send_back: bool, reply: Reply) -> None:
    conversation = workspace.conversation
    report = _check(workspace)
    conversation.owes_a_check = False
    if report is None:
        return
    _attribute_regressions(report, conversation, turn)
    verdict = report.judgement.verdict
    if verdict is not Verdict.PASS and may_send_back and turn.sent_back is None:
        reason = f"{_ADVICE[verdict]}\n\n{text.report(report, Style()).strip()}"
        reply.for_agent[conversation.id] = reason
        turn.sent_back = hashed(reason)
        conversation.owes_a_check = True
    else:
        reply.for_user += [escape.line(f"gate: {message}.") for message in _messages_for_the_user(report)]


def _check(workspace: Workspace) -> Report | None:
    """Return None if the check is turned off."""
    from gate.workflows import check, plan  # most hook calls never get here

    with workspace.session_against(workspace.base()) as session:
        if not session.config.hooks.check_on_stop:
            return None
        options = check.CheckOptions(by_an_agent=True)
        check.refuse_bad_usage(session, options)
        return check.run(session, plan.make(session, Narrowing()), options, quietly)


def _attribute_regressions(report: Report, conversation: Conversation, stopping_turn: Turn) -> None:
    """Count the new regressions against the last turn that edited. That is an earlier one if it was interrupted."""
    regressions = {
        finding.subject
        for finding in report.judgement.findings
        if finding.class_ is Class.REGRESSION and finding.source is not Source.LINT
    }
    author = next((turn for turn in reversed(conversation.turns) if turn.edits or turn.edited), stopping_turn)
    new = regressions.difference(conversation.known_regressions(before=author))
    author.regressions = max(author.regressions, len(new))
    author.blamed = sorted(regressions)


def _messages_for_the_user(report: Report) -> Iterator[str]:
    judgement = report.judgement
    if stopping := [finding for finding in judgement.findings if finding.stops]:
        causes = [describe.name(finding) for finding in stopping if not grouping.is_side_note(finding, judgement)]
        unfinished = [describe.name(finding) for finding in stopping if grouping.is_side_note(finding, judgement)]
        yield f"{judgement.verdict.upper()}: {phrases.verdict(report)}: {short_list(causes, _MOST_NAMES)}"
        if unfinished:
            yield f"{phrases.SIDE_NOTES_HEADING.lower()}: {short_list(unfinished, _MOST_NAMES)}"
        if folder := phrases.log_folder(report):
            yield f"the runs' output is in {folder}"
    if rewritten := [finding.subject for finding in judgement.findings if finding.cell is Cell.REWRITTEN]:
        yield f"the agent changed what these tests expect: {short_list(rewritten, _MOST_NAMES)}"
