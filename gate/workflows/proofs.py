"""The evidence folder of a capture: writing it, and checking it again."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gate import __version__
from gate.checkout import scratch
from gate.engine import capture as engine
from gate.errors import GateError
from gate.git.repository import Repository
from gate.model.capture import SIDES, Attempt, Caller, Capture, Demands, Dependencies, Execution
from gate.model.config import Config
from gate.model.stored import known
from gate.reports import results, source

SCHEMA = 1
INDEX, SUMMARY = "evidence.json", "evidence.md"


@dataclass(frozen=True)
class Verification:
    status: str | None  # as recorded
    alterations: list[str]
    reasons: list[str]
    checked: int = 0


@contextmanager
def folder(named: Path | None, repo: Repository) -> Iterator[Path]:
    """One that gate made for itself goes again if the capture is cut short."""
    if named is None:
        made = Path(tempfile.mkdtemp(prefix="gate-evidence-", dir=scratch.home(repo.root))).resolve()
        try:
            yield made
        except BaseException:
            shutil.rmtree(made, ignore_errors=True)
            raise
        return
    try:
        out = named.resolve()
        if any(out.is_relative_to(inside) for inside in (repo.root, repo.common_dir)):
            raise GateError(
                f"--out {named} is inside the repository, which a capture must leave alone", "Name a folder outside it."
            )
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise GateError(f"--out {named} is not an empty folder", "Name a new or empty one.")
        out.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise GateError(f"--out {named} cannot be made: {error}", "Name a folder that can be written to.") from None
    yield out


def kept(execution: Execution, files: Mapping[str, str], name: str, out: Path) -> Attempt:
    """Write a run's command.json, and hash all its files."""
    (out / name).write_text(_spelt({"schema": SCHEMA, **asdict(execution)}))
    files = {**files, "command": name}
    return Attempt(execution, files, {part: _hash(out / file) for part, file in files.items()})


def assessed(capture: Capture, out: Path, config: Config) -> Capture:
    readings: dict[str, engine.Reading] = {}
    for name in (one.files["report"] for one in (*capture.red, *capture.green) if "report" in one.files):
        try:
            readings[name] = results.read_files([(name, out / name)], results.Grader(config.results))
        except source.Unreadable as error:
            readings[name] = error.problem
    return engine.assess(capture, readings)


def write(capture: Capture, summary: str, out: Path) -> str:
    """Write the index and the summary. Returns the index."""
    (out / SUMMARY).write_text(summary, encoding="utf-8")
    sides = {name: [_attempt(one) for one in getattr(capture, name)] for name in SIDES}
    document = {
        "schema": SCHEMA,
        "gate": __version__,
        "status": capture.status,
        "reasons": capture.reasons,
        "argv": capture.argv,
        "evidence_dir": str(out),
        "options": asdict(capture.demands),
        **{name: first | {"repeats": later} for name, (first, *later) in sides.items()},
        "flipped": capture.flipped,
        "changed_tests": capture.changed_tests,
        "dependencies": asdict(capture.dependencies),
        "cleanup": {"removed": not capture.left_behind, "left_behind": capture.left_behind},
        "caller": asdict(capture.caller) | {"matched": capture.caller.matched},
        "summary_sha256": _hash(out / SUMMARY),
    }
    text = _spelt(document | {"sha256": _seal(document)})
    (out / INDEX).write_text(text)
    return text


def verify(out: Path, config: Config) -> Verification:
    if not (out / INDEX).is_file():
        if (out / "red.command.json").is_file():
            return Verification(None, [f"{INDEX} is missing"], [])
        raise GateError(f"{out} has no {INDEX}", "Name the folder that `gate prove` wrote.")
    try:
        document = json.loads((out / INDEX).read_bytes())
        if document["schema"] > SCHEMA:
            raise GateError(
                f"{out / INDEX} has schema {document['schema']}; this gate knows up to {SCHEMA}", "Upgrade gate."
            )
        return _verify(document, out, config)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        return Verification(None, [f"{INDEX} is not as gate writes it ({type(error).__name__}: {error})"], [])


def _verify(document: dict[str, Any], out: Path, config: Config) -> Verification:
    recorded = {name: [document[name], *document[name]["repeats"]] for name in SIDES}
    sides = {name: [_read_attempt(one) for one in found] for name, found in recorded.items()}
    attempts = [one for found in sides.values() for one in found]
    hashes = {one.files[part]: digest for one in attempts for part, digest in one.hashes.items()}
    hashes[SUMMARY] = document["summary_sha256"]
    wrong = []
    if document["sha256"] != _seal({key: value for key, value in document.items() if key != "sha256"}):
        wrong.append(f"{INDEX} does not match its own hash")
    for name, digest in hashes.items():
        if Path(name).name != name or not (out / name).is_file():
            wrong.append(f"{name} is missing")
        elif _hash(out / name) != digest:
            wrong.append(f"{name} does not match its hash")
    added = (file.name for file in out.iterdir() if file.name.partition(".")[0] in SIDES and file.name not in hashes)
    wrong += [f"{name} was added" for name in sorted(added)]
    if not wrong:
        for one in attempts:
            own = _built(Execution, json.loads((out / one.files["command"]).read_bytes()))
            if own != one.execution or own.argv != document["argv"]:
                wrong.append(f"{INDEX} and {one.files['command']} disagree")
    if not wrong:
        demands, caller = _built(Demands, document["options"]), _built(Caller, document["caller"])
        dependencies, left = _built(Dependencies, document["dependencies"]), document["cleanup"]["left_behind"]
        capture = Capture(document["argv"], demands, sides["red"], sides["green"], dependencies, left, caller, [])
        again = assessed(capture, out, config)
        if again.status != document["status"]:
            wrong += [f"it says {document['status']}, and its facts give {again.status}", *again.reasons]
    return Verification(str(document["status"]), wrong, list(map(str, document["reasons"])), len(hashes) + 1)


def _attempt(attempt: Attempt) -> dict[str, Any]:
    return {
        **asdict(attempt.execution),
        **{f"{part}_sha256": attempt.hashes.get(part) for part in ("stdout", "stderr", "command", "report")},
        "files": attempt.files,
        "tests": asdict(attempt.tests) if attempt.tests else None,
        "failures": attempt.failures,
    }


def _read_attempt(found: dict[str, Any]) -> Attempt:
    parts = {"stdout", "stderr", "command", *found["files"]}
    return Attempt(_built(Execution, found), found["files"], {part: found[f"{part}_sha256"] for part in sorted(parts)})


def _built(kind: Any, found: dict[str, Any]) -> Any:
    return kind(**known(kind, found))


def _spelt(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2).replace("##", "#\\u0023") + "\n"


def _seal(document: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _hash(file: Path) -> str:
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
