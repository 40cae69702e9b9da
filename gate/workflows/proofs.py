"""The evidence folder of `gate prove`: writing it, and verifying it later.

The index, evidence.json, is written last and in one step. A folder without it is from a capture that did not finish.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate import __version__
from gate.engine import capture as engine
from gate.errors import GateError
from gate.execution import scratch
from gate.git.repository import Repository
from gate.ledger import drafts
from gate.model.capture import SIDES, Attempt, Capture, Execution
from gate.model.config import Config
from gate.reports import results, source
from gate.workflows import proof_format

SCHEMA = 1
INDEX = "evidence.json"
SUMMARY = "evidence.md"
_FIRST_FILE = "red.stdout.log"  # a capture makes it before it runs anything

_Document = dict[str, Any]  # a JSON object


@dataclass(frozen=True)
class Verification:
    status: str | None  # as recorded
    alterations: list[str]
    reasons: list[str]
    checked: int = 0  # how many files


@contextmanager
def folder(named: Path | None, repo: Repository) -> Iterator[Path]:
    """The folder that --out names, or else a temporary one, which is removed if the capture is cut short."""
    if named is not None:
        yield _empty_folder(named, repo)
        return
    temporary = Path(tempfile.mkdtemp(prefix="gate-evidence-", dir=scratch.home(repo.root))).resolve()
    try:
        yield temporary
    except BaseException:
        shutil.rmtree(temporary, ignore_errors=True)
        raise


def _empty_folder(named: Path, repo: Repository) -> Path:
    try:
        out = named.resolve()
        if out.is_relative_to(repo.root) or out.is_relative_to(repo.common_dir):
            raise GateError(
                f"--out {named} is inside the repository, which a capture must leave alone", "Name a folder outside it."
            )
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise GateError(f"--out {named} is not an empty folder", "Name a new or empty one.")
        out.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise GateError(f"--out {named} cannot be made: {error}", "Name a folder that can be written to.") from None
    return out


def write_attempt(execution: Execution, files: Mapping[str, str], name: str, out: Path) -> Attempt:
    """Write a run's command.json under `name`, and hash all the run's files."""
    (out / name).write_text(_as_json({"schema": SCHEMA, **proof_format.stored_execution(execution)}))
    files = {**files, "command": name}
    return Attempt(execution, files, {part: _hash_file(out / file) for part, file in files.items()})


def assessed(capture: Capture, out: Path, config: Config) -> Capture:
    """Read the reports in the folder, and have the engine work out the capture's status."""
    readings: dict[str, engine.Reading] = {}
    for attempt in (*capture.red, *capture.green):
        if name := attempt.files.get("report"):
            try:
                readings[name] = results.read_files([(name, out / name)], results.Grader(config.results))
            except source.Unreadable as error:
                readings[name] = error.problem
    return engine.assess(capture, readings)


def write(capture: Capture, summary: str, out: Path) -> str:
    """Write the summary and the index. Returns the index."""
    (out / SUMMARY).write_text(summary, encoding="utf-8")
    document = {
        "schema": SCHEMA,
        "gate": __version__,
        "status": capture.status,
        "reasons": capture.reasons,
        "argv": capture.argv,
        "evidence_dir": str(out),
        "options": proof_format.stored_demands(capture.demands),
        "red": _side_document(capture.red),
        "green": _side_document(capture.green),
        "flipped": capture.flipped,
        "changed_tests": capture.changed_tests,
        "dependencies": proof_format.stored_dependencies(capture.dependencies),
        "cleanup": {"removed": not capture.left_behind, "left_behind": capture.left_behind},
        "caller": proof_format.stored_caller(capture.caller),
        "summary_sha256": _hash_file(out / SUMMARY),
    }
    text = _as_json(document | {"sha256": _hash_document(document)})
    drafts.write(out / INDEX, text)
    return text


def _side_document(attempts: Sequence[Attempt]) -> _Document:
    first, *repeats = map(_attempt_document, attempts)
    return first | {"repeats": repeats}


def _attempt_document(attempt: Attempt) -> _Document:
    return {
        **proof_format.stored_execution(attempt.execution),
        **{f"{part}_sha256": attempt.hashes.get(part) for part in ("stdout", "stderr", "command", "report")},
        "files": attempt.files,
        "tests": proof_format.stored_tally(attempt.tests) if attempt.tests else None,
        "failures": attempt.failures,
    }


def verify(out: Path, config: Config) -> Verification:
    if not (out / INDEX).is_file():
        if (out / _FIRST_FILE).is_file() or (out / "red.command.json").is_file():
            return Verification(None, [f"{INDEX} is missing: `gate prove` did not finish, or it was removed"], [])
        raise GateError(f"{out} has no {INDEX}", "Name the folder that `gate prove` wrote.")
    try:
        document = json.loads((out / INDEX).read_bytes())
        if document["schema"] > SCHEMA:
            raise GateError(
                f"{out / INDEX} has schema {document['schema']}; this gate knows up to {SCHEMA}", "Upgrade gate."
            )
        return _verify_index(document, out, config)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        return Verification(None, [f"{INDEX} is not as gate writes it ({type(error).__name__}: {error})"], [])


def _verify_index(document: _Document, out: Path, config: Config) -> Verification:
    """Each step relies on the files that the one before it found intact."""
    red, green = _read_side(document["red"]), _read_side(document["green"])
    hashes = {attempt.files[part]: sha256 for attempt in (*red, *green) for part, sha256 in attempt.hashes.items()}
    hashes[SUMMARY] = document["summary_sha256"]
    alterations = (
        _altered_files(document, hashes, out)
        or _disagreements(document, [*red, *green], out)
        or _wrong_status(document, assessed(_read_capture(document, red, green), out, config))
    )
    reasons = [str(reason) for reason in document["reasons"]]
    return Verification(str(document["status"]), alterations, reasons, checked=len(hashes) + 1)


def _altered_files(document: _Document, hashes: Mapping[str, str], out: Path) -> list[str]:
    alterations = []
    if document["sha256"] != _hash_document({key: value for key, value in document.items() if key != "sha256"}):
        alterations.append(f"{INDEX} does not match its own hash")
    for name, sha256 in hashes.items():
        if Path(name).name != name or not (out / name).is_file():
            alterations.append(f"{name} is missing")
        elif _hash_file(out / name) != sha256:
            alterations.append(f"{name} does not match its hash")
    for name in sorted(file.name for file in out.iterdir()):
        if name.partition(".")[0] in SIDES and name not in hashes:
            alterations.append(f"{name} was added")
    return alterations


def _disagreements(document: _Document, attempts: Sequence[Attempt], out: Path) -> list[str]:
    """The index repeats each run's command.json, and must say the same."""
    disagreements = []
    for attempt in attempts:
        name = attempt.files["command"]
        execution = proof_format.read_execution(json.loads((out / name).read_bytes()))
        if execution != attempt.execution or execution.argv != document["argv"]:
            disagreements.append(f"{INDEX} and {name} disagree")
    return disagreements


def _wrong_status(document: _Document, reassessed: Capture) -> list[str]:
    if reassessed.status == document["status"]:
        return []
    return [f"it says {document['status']}, and its facts give {reassessed.status}", *reassessed.reasons]


def _read_capture(document: _Document, red: list[Attempt], green: list[Attempt]) -> Capture:
    """The facts that the status is worked out from."""
    return Capture(
        argv=document["argv"],
        demands=proof_format.read_demands(document["options"]),
        red=red,
        green=green,
        dependencies=proof_format.read_dependencies(document["dependencies"]),
        left_behind=document["cleanup"]["left_behind"],
        caller=proof_format.read_caller(document["caller"]),
        changed_tests=[],
    )


def _read_side(document: _Document) -> list[Attempt]:
    return [_read_attempt(attempt) for attempt in (document, *document["repeats"])]


def _read_attempt(document: _Document) -> Attempt:
    parts = sorted({"stdout", "stderr", "command", *document["files"]})
    hashes = {part: document[f"{part}_sha256"] for part in parts}
    return Attempt(proof_format.read_execution(document), document["files"], hashes)


def _as_json(document: _Document) -> str:
    """The index may be printed, and a CI system takes `##` in a log for the start of a command."""
    return json.dumps(document, indent=2).replace("##", "#\\u0023") + "\n"


def _hash_document(document: _Document) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _hash_file(file: Path) -> str:
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
