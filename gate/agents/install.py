"""Adding gate to a tool's settings in the project, and taking it out again. Whatever else is there stays."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate import bundle, process
from gate.agents.claude_code import STATS
from gate.errors import GateError
from gate.formats.text import decode
from gate.git.repository import Repository
from gate.ledger import drafts

_MARK = "gate hook uninstall"  # in every file that is wholly gate's
_OURS = re.compile(r"\bgate'? hook claude-code$")
# Only what must come before the agent's next step is waited for.
_CLAUDE_EVENTS: dict[str, tuple[str | None, dict[str, object]]] = {
    "SessionStart": (None, {}),
    "UserPromptSubmit": (None, {}),
    "PreToolUse": ("Bash", {}),
    "PostToolUse": (None, {"async": True}),
    "PostToolUseFailure": (None, {"async": True}),
    "Stop": (None, {"timeout": 3600}),
    "StopFailure": (None, {}),
    "SessionEnd": (None, {}),
}
_BLOCK = re.compile(rb"# gate: begin[^\n]*\n.*?# gate: end\n", re.DOTALL)
_SHELL = re.compile(rb"#!.*\b(ba|da|z|k)?sh\b[^\r\n]*\n")


@dataclass(frozen=True)
class Edit:
    file: Path
    content: bytes | None  # None removes it
    executable: bool = False
    moved_from: Path | None = None


def apply(tool: str, repo: Repository, install: bool) -> list[Edit]:
    """Every file is read and checked before any is written. Returns those that changed."""
    words = _program(repo.env, is_shared=tool != "git") if install else None
    planned = list({"claude-code": _claude_code, "opencode": _opencode, "git": _git}[tool](repo, words))
    edits = [edit for edit in planned if edit.moved_from or _read(edit.file) != edit.content]
    for edit in edits:
        _carry_out(edit, repo.root)
    return edits


def _claude_code(repo: Repository, words: Sequence[str] | None) -> Iterator[Edit]:
    file = repo.root / ".claude/settings.json"
    old = decode(_read(file) or b"")
    settings = _settings(file, old)
    hooks = {
        event: kept
        for event, groups in settings.get("hooks", {}).items()
        if (kept := _without_ours(groups)) or not groups
    }
    for event, (matcher, more) in _CLAUDE_EVENTS.items() if words else ():
        hook = {"type": "command", "command": shlex.join([*(words or ()), "hook", "claude-code"]), **more}
        hooks.setdefault(event, []).append({"matcher": matcher, "hooks": [hook]} if matcher else {"hooks": [hook]})
    if hooks != settings.get("hooks", {}):
        new = {key: value for key, value in (settings | {"hooks": hooks}).items() if key != "hooks" or hooks}
        indent = re.search(r"\n([ \t]+)", old)
        text = json.dumps(new, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        content = text.replace("\n", "\r\n" if "\r\n" in old else "\n").encode(errors="backslashreplace")
        yield Edit(file, content if new or file.is_symlink() else None)
    allowed = f"allowed-tools: Bash({shlex.join(words or ())} quality stats:*)\n"
    yield from _own_file(
        repo.root / f".claude/commands/{STATS}.md", words and _stats_command("claude-code", words, allowed)
    )


def _opencode(repo: Repository, words: Sequence[str] | None) -> Iterator[Edit]:
    plugin = (bundle.INJECT / "agents/opencode.js").read_text().replace('["gate"]', json.dumps(words))
    yield from _own_file(repo.root / ".opencode/plugins/gate.js", words and plugin)
    yield from _own_file(repo.root / f".opencode/commands/{STATS}.md", words and _stats_command("opencode", words))


def _git(repo: Repository, words: Sequence[str] | None) -> Iterator[Edit]:
    """A shell script gets gate as its first step. Any other hook is renamed, and called after gate."""
    asked = process.capture(["git", "rev-parse", "--git-path", "hooks"], repo.root, repo.env)
    folder = (repo.root / os.fsdecode(asked.out).removesuffix("\n")).resolve()
    if asked.code or not (folder.is_relative_to(repo.root) or folder.is_relative_to(repo.common_dir)):
        raise GateError(
            f"core.hooksPath is {folder}, which other repositories may share",
            "Add `gate check --staged` to the hook there yourself.",
        )
    file, earlier = folder / "pre-commit", folder / "pre-commit.before-gate"
    old = _read(file)
    rest = _BLOCK.sub(b"", old or b"")
    is_bare = old is not None and rest != old and rest == b"#!/bin/sh\n"
    if not words:
        if is_bare:
            yield Edit(file, None, moved_from=earlier if os.path.lexists(earlier) else None)
        elif old is not None:
            yield Edit(file, rest)
        return
    step = f"# gate: begin (`{_MARK} git` removes this)\n{shlex.join(words)} check --staged || exit $?\n"
    chain = '[ ! -x "$0.before-gate" ] || exec "$0.before-gate" "$@"\n'
    start = _SHELL.match(rest) if not is_bare and not file.is_symlink() and os.access(file, os.X_OK) else None
    if start:
        yield Edit(file, start[0] + os.fsencode(f"{step}# gate: end\n") + rest[start.end() :])
        return
    if not is_bare and os.path.lexists(file):
        if os.path.lexists(earlier):
            raise GateError(f"{file} and {earlier.name} beside it both exist", "Merge them, or remove one.")
        yield Edit(earlier, None, moved_from=file)
    yield Edit(file, os.fsencode(f"#!/bin/sh\n{step}{chain}# gate: end\n"), executable=True)


def _settings(file: Path, text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise GateError(f"{file} is not valid JSON: {error}", "Mend it; it is left as it was.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not (isinstance(hooks, dict) and all(isinstance(groups, list) for groups in hooks.values())):
        raise GateError(
            f"{file} must be an object whose `hooks` maps events to lists", "Mend it; it is left as it was."
        )
    return dict(settings)


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        hooks = group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []
        others = [one for one in hooks if not (isinstance(one, dict) and _OURS.search(str(one.get("command"))))]
        kept += [group] if others == hooks else [group | {"hooks": others}] * bool(others)
    return kept


def _stats_command(tool: str, words: Sequence[str], settings: str = "") -> str:
    return (
        f"---\n# Written by gate. `{_MARK} {tool}` removes it.\n"
        f"description: Show the quality of the agent's responses\n{settings}---\n\n"
        "Show the user this report exactly as it is, in a code block, and do nothing else.\n\n"
        f"!`{shlex.join(words)} quality stats $ARGUMENTS`\n"
    )


def _own_file(file: Path, text: str | Sequence[str] | None) -> Iterator[Edit]:
    old = _read(file)
    if old is None or _MARK.encode() in old:
        yield Edit(file, os.fsencode(text) if isinstance(text, str) else None)
    elif text:
        raise GateError(f"{file} exists, and gate did not write it", "Rename it, and install again.")


def _program(env: Mapping[str, str], is_shared: bool) -> list[str]:
    """A bare name where the settings may be committed and it means this gate. git's clients often lack the PATH."""
    own, on_path = Path(sys.argv[0]), shutil.which("gate", path=env.get("PATH", os.defpath))
    if own.name != "gate":
        return [sys.executable, "-P", "-m", "gate"]
    return ["gate"] if is_shared and on_path and own.samefile(on_path) else [os.path.abspath(own)]


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise GateError(f"cannot read {file}: {error.strerror}", "Make it a readable file.") from None


def _carry_out(edit: Edit, root: Path) -> None:
    if edit.moved_from:
        edit.moved_from.replace(edit.file)
    elif edit.content is None:
        edit.file.unlink()
        with suppress(OSError):  # the folders that held nothing else
            for folder in (one for one in edit.file.parents if one.is_relative_to(root) and one.name != "hooks"):
                folder.rmdir()
    else:
        target = edit.file.resolve()
        with drafts.replacing(target) as draft:
            draft.write_bytes(edit.content)
            if target.exists():
                shutil.copymode(target, draft)
            if edit.executable:
                draft.chmod(0o755)
