"""The instructions that `gate review --brief` prints for a person or a model who reviews a change."""

from dataclasses import asdict

from gate.model.change import Change, FileChange, Head
from gate.render import escape, json

_TEXT = """\
# Review brief

Review the change below against the base commit {sha}. See it with `{diff}`.

Write your findings to a JSON file. With nothing to report, write `{{"findings": []}}`.

```json
{{"findings": [
  {{"title": "One line: what is wrong", "message": "Why, and how to see it",
   "class": "regression", "severity": "high", "file": "src/a.py", "line": 12, "baseline": "{sha}"}}
]}}
```

Give each finding one class:

- `regression`: verifiably worse than at {short}. Say what worked there and how you know, and name that commit as
  `baseline`. It always blocks.
- `pre-existing`: real, and already so at {short}. It is tracked as debt and does not block.
- `observation`: taste or opinion, or a flaw in new code that has nothing to be compared with. It blocks only if
  its severity is `high` and its line is in the diff.

`severity` is `high`, `medium`, `low` or `info`. Keep `high` for what must be fixed before merging. A finding with
neither class nor severity counts as high. `file` is from the repository's root, and `line` is in the new version.
To withdraw a finding, set its `status` to `dismissed` or `resolved`.

`gate review FILE --base {short}` then gives the verdict.

## Changed files

{files}
"""


def render(change: Change, format_name: str) -> str:
    sha = change.base.sha
    text = _TEXT.format(sha=sha, short=sha[:12], diff=_diff_command(change), files=_changed_files(change))
    if format_name == "json":
        return json.dumps({"brief": text, "base": asdict(change.base), "changes": json.changes(change)})
    return text


def _diff_command(change: Change) -> str:
    if change.head is Head.STAGED:
        return f"git diff --cached {change.base.sha}"
    if change.head is Head.COMMIT:
        return f"git diff {change.base.sha} {change.commit}"
    return f"git diff {change.base.sha}"


def _changed_files(change: Change) -> str:
    lines = [_list_item(file) for file in change.files]
    if change.head is Head.WORKTREE and any(file.path not in change.before for file in change.files):
        lines += ["", "`git diff` leaves out added files that are still untracked, so open those."]
    return "\n".join(lines) or "None."


def _list_item(file: FileChange) -> str:
    origin = f" from {escape.code(file.old_path)}" if file.old_path else ""
    return f"- {escape.code(file.path)} ({file.status}{origin})"
