"""The calls that gate's opencode plugin passes on, one on each line, and the answer that it expects."""

from collections.abc import Iterator
from typing import Any

from gate.agents import events
from gate.agents.claude_code import STATS
from gate.agents.events import Event, Reply, amount, items, text
from gate.formats.documents import at

_KINDS = {1: "error", 2: "warning", 3: "info"}  # the language server protocol's; 4 is a hint
_EDITORS = ("edit", "write", "multiedit", "patch", "apply_patch")


def read(payload: Any) -> Iterator[Event]:
    hook, given, output = text(payload, "hook"), at(payload, "input"), at(payload, "output")
    session = text(given, "sessionID")
    found: Iterator[Event] = iter(())
    if hook == "event":
        found = _bus(text(payload, "event", "type"), at(payload, "event", "properties"))
    elif hook == "chat.message":
        said = "\n".join(text(part, "text") for part in items(output, "parts") if not at(part, "synthetic"))
        message = at(output, "message")
        model, provider = (text(message, "model", key) for key in ("modelID", "providerID"))
        found = iter(
            [events.Prompted(session=session, turn=text(message, "id"), model=model, provider=provider, text=said)]
        )
    elif hook == "command.execute.before" and text(given, "command") == STATS:
        found = iter([events.Unscored(session=session)])
    elif hook in ("tool.execute.before", "tool.execute.after"):
        found = _tool(hook.endswith("after"), given, output)
    return (event for event in found if event.session)


def answer(reply: Reply) -> dict[str, Any]:
    return {key: value for key, value in {"toasts": reply.for_user, "prompts": reply.for_agent}.items() if value}


def _bus(kind: str, facts: Any) -> Iterator[Event]:
    info, part = at(facts, "info"), at(facts, "part")
    session = text(facts, "sessionID") or text(info, "sessionID") or text(part, "sessionID") or text(info, "id")
    if kind == "session.created":
        yield events.Began(session=session, parent=text(info, "parentID"))
    elif kind == "session.updated" and (turn := text(info, "revert", "messageID")):
        yield events.Reverted(session=session, turn=turn)
    elif kind == "message.updated" and text(info, "role") == "assistant":
        yield from _message(session, info)
    elif kind == "message.part.updated" and text(part, "state", "status") == "error":
        yield events.ToolEnded(session=session, call=text(part, "callID"), ok=False)
    elif kind == "message.part.updated" and text(part, "type") == "text" and at(part, "time", "end"):
        yield events.Said(session=session, text=text(part, "text"))
    elif kind == "session.error":
        yield events.Failed(session=session, by_user=_is_an_interruption(at(facts, "error")))
    elif kind == "session.idle":
        yield events.Stopped(session=session)


def _message(session: str, info: Any) -> Iterator[Event]:
    """Each step of the model is a message, updated several times."""
    tokens, turn = at(info, "tokens"), text(info, "parentID")
    yield events.Used(
        session=session,
        turn=turn,
        model=text(info, "modelID"),
        provider=text(info, "providerID"),
        message=text(info, "id"),
        tokens_input=int(amount(tokens, "input") + amount(tokens, "cache", "read") + amount(tokens, "cache", "write")),
        tokens_output=int(amount(tokens, "output") + amount(tokens, "reasoning")),
        cost=amount(info, "cost"),
    )
    if error := at(info, "error"):
        yield events.Failed(session=session, turn=turn, by_user=_is_an_interruption(error))


def _tool(has_ended: bool, given: Any, output: Any) -> Iterator[Event]:
    session, tool, call = (text(given, key) for key in ("sessionID", "tool", "callID"))
    arguments, facts = at(given if has_ended else output, "args"), at(output, "metadata")
    code = at(facts, "exit") if type(at(facts, "exit")) is int else None
    if has_ended:
        listed = at(facts, "diagnostics")
        diagnostics = (
            {file: list(_diagnostics(items(listed, file))) for file in listed} if isinstance(listed, dict) else {}
        )
        edited = text(arguments, "filePath") if tool in _EDITORS else ""
        yield events.ToolEnded(session=session, call=call, ok=not code, edited=edited, diagnostics=diagnostics)
    if tool == "bash" and (code is not None or not has_ended):
        line, folder = text(arguments, "command"), text(arguments, "workdir")
        yield events.Shell(session=session, call=call, line=line, folder=folder, code=code, out=text(output, "output"))


def _diagnostics(listed: list[Any]) -> Iterator[tuple[str, int]]:
    for one in listed:
        if kind := _KINDS.get(int(amount(one, "severity")) or 1):
            yield kind, int(amount(one, "range", "start", "line")) + 1


def _is_an_interruption(error: Any) -> bool:
    return text(error, "name") == "MessageAbortedError"
