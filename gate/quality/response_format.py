"""The keys under which quality database 1, and the queue beside it, store a response.

They are spelt out here so that renaming a field of the model never changes the format. Users have databases with these
keys, so never rename one, and read any new one with a default.
"""

from collections.abc import Mapping
from typing import Any

from gate.model.quality import Feedback, Response, Signals


def stored_response(response: Response) -> dict[str, Any]:
    return {
        "id": response.id,
        "session_id": response.session_id,
        "model_id": response.model_id,
        "provider_id": response.provider_id,
        "timestamp": response.timestamp,
        "prompt_hash": response.prompt_hash,
        "response_hash": response.response_hash,
        "tokens_input": response.tokens_input,
        "tokens_output": response.tokens_output,
        "cost": response.cost,
        "is_collaborative": response.is_collaborative,
        "signals": _stored_signals(response.signals),
        "feedback": response.feedback,
    }


def read_response(stored: Mapping[str, Any]) -> Response:
    return Response(
        id=stored["id"],
        session_id=stored["session_id"],
        model_id=stored["model_id"],
        provider_id=stored["provider_id"],
        timestamp=stored["timestamp"],
        prompt_hash=stored["prompt_hash"],
        response_hash=stored["response_hash"],
        tokens_input=stored["tokens_input"],
        tokens_output=stored["tokens_output"],
        cost=stored["cost"],
        is_collaborative=stored["is_collaborative"],
        signals=_read_signals(stored["signals"]),
        feedback=Feedback(stored["feedback"]) if stored["feedback"] else None,
    )


def _stored_signals(signals: Signals) -> dict[str, Any]:
    """Defaults are left out. An empty count of diagnostics is kept: it says that there were none."""
    stored = {
        "error": signals.error,
        "tools_ok": signals.tools_ok,
        "tools_failed": signals.tools_failed,
        "test_regressions": signals.test_regressions,
        "before": signals.before,
        "after": signals.after,
    }
    return {key: value for key, value in stored.items() if value or value == {}}


def _read_signals(stored: Mapping[str, Any]) -> Signals:
    return Signals(
        error=stored.get("error", False),
        tools_ok=stored.get("tools_ok", 0),
        tools_failed=stored.get("tools_failed", 0),
        test_regressions=stored.get("test_regressions", 0),
        before=stored.get("before"),
        after=stored.get("after"),
    )
