"""Claude Code's hook payloads, and the answer that it expects."""

import re
from collections.abc import Iterator
from typing import Any

from gate.agents import events
from gate.agents.events import Event, Reply, items, text
from gate.formats.documents import at

STATS = "quality-stats"
_LONGEST = 9500  # the client cuts a string at 10,000
_WAKERS = ("subagent", "workflow", "teammate")  # a shell in the background may run for ever
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def read(payload: Any) -> Iterator[Event]:
    name = text(payload, "hook_event_name")
    where: dict[str, Any] = {
        "by_subagent": bool(at(payload, "agent_id")),
        "session": text(payload, "session_id"),
        "turn": text(payload, "prompt_id"),
        "model": "" if at(payload, "agent_id") else text(payload, "model").removesuffix("[1m]"),
        "provider": "anthropic",
        "transcript": text(payload, "transcript_path"),
    }
    yield from _events(name, payload, where) if where["session"] else ()


def answer(reply: Reply) -> dict[str, Any]:
    said = {"systemMessage": "\n".join(reply.for_user)[:_LONGEST]} if reply.for_user else {}
    reasons = "\n".join(reply.for_agent.values())
    return said | ({"decision": "block", "reason": reasons[:_LONGEST]} if reasons else {})


def _events(name: str, payload: Any, where: dict[str, Any]) -> Iterator[Event]:
    if name == "SessionStart":
        yield events.Began(**where, is_resumed=text(payload, "source") == "resume")
    elif name == "UserPromptSubmit":
        prompt, by_user = text(payload, "prompt"), text(payload, "source") in ("", "user", "sdk")
        yield events.Prompted(**where, text=prompt, by_user=by_user, is_scored=prompt.split()[:1] != [f"/{STATS}"])
    elif name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        yield from _tool(name, payload, where)
    elif name == "Stop" and not at(payload, "agent_id"):
        if said := text(payload, "last_assistant_message"):
            yield events.Said(**where, text=said)
        is_waiting = any(text(task, "type") in _WAKERS for task in items(payload, "background_tasks"))
        yield events.Stopped(**where, may_send_back=not at(payload, "stop_hook_active"), is_waiting=is_waiting)
    elif name == "StopFailure":
        yield events.Failed(**where)
        yield events.Stopped(**where, may_send_back=False)
    elif name == "SessionEnd":
        yield events.Ended(**where)


def _tool(name: str, payload: Any, where: dict[str, Any]) -> Iterator[Event]:
    tool, call, given = text(payload, "tool_name"), text(payload, "tool_use_id"), at(payload, "tool_input")
    if at(payload, "is_interrupt") or at(payload, "tool_response", "interrupted"):
        return
    if name != "PreToolUse":
        edited = text(given, "file_path") or text(given, "notebook_path") if tool in _EDITORS else ""
        yield events.ToolEnded(**where, call=call, ok=name == "PostToolUse", edited=edited)
    in_background = at(given, "run_in_background") or at(payload, "tool_response", "backgroundTaskId")
    if tool != "Bash" or in_background:
        return
    where = where | {"call": call, "line": text(given, "command"), "folder": text(payload, "cwd")}
    if name == "PreToolUse":
        yield events.Shell(**where)
    elif name == "PostToolUse":
        out, err = (text(payload, "tool_response", stream) for stream in ("stdout", "stderr"))
        yield events.Shell(**where, code=0, out=out, err=err)
    elif failure := re.match(r"(?:Error: )?Exit code (\d{1,3})\s?(.*)", text(payload, "error"), re.DOTALL):
        yield events.Shell(**where, code=int(failure[1]), out=failure[2])
