"""Reading what inject/node reports."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.checkout.side import Side
from gate.formats.text import plain
from gate.model import paths
from gate.model.results import OUTSIDE, Case, Outcome, Results
from gate.runners import whole_files
from gate.runners.javascript import scripts

Event = dict[str, Any]
_LONGEST = 4000


class Session:
    def __init__(self, file: Path, side: Side, manifest: str) -> None:
        """`manifest` stands for the suite, where a failure belongs to no file."""
        self.manifest, self._side = manifest, side
        self._events: dict[str, list[Event]] = {}
        for line in file.read_bytes().split(b"\n"):
            with suppress(ValueError):  # the last one, if its writer was killed
                event = json.loads(line)
                self._events.setdefault(event["kind"], []).append(event)
        self.begun = len(self._of("begin"))
        self.ended = len(self._of("end")) == self.begun
        self.codes = [event["code"] for event in self._of("exit")]
        self.has_a_floor = bool(self._of("coverage"))
        self.failed_elsewhere = False  # in a file that the runner ran although gate left it out
        self._files = {(event["file"], event.get("project", "")): event for event in self._of("file")}
        self.started = {event["file"] for event in (*self._of("start"), *self._of("file"))}
        left = {event["file"] for event in self._of("left")}
        self.unfinished = (
            self.started - left - {name for (name, _), event in self._files.items() if not event.get("cut")}
        )

    def results(self, exclude: Collection[str]) -> Results:
        results = Results(scopes={f"{self.manifest}::{OUTSIDE}"})
        for (name, _), event in sorted(self._files.items()):
            if name in exclude:
                self.failed_elsewhere |= bool(event["errors"]) or any(
                    one["outcome"] == "failed" for one in event["tests"]
                )
            else:
                self._add_file(results, name, event)
        for event in self._of("left"):
            self._note_an_early_exit(results, event)
        for event in self._of("error"):
            if event.get("file") or not self.unfinished:  # else it only says that a worker died
                name = event.get("file") or self.manifest
                results.cases.setdefault(f"{name}::{OUTSIDE}", self._failure(Outcome.FAILED, event, name))
        return results

    def _add_file(self, results: Results, file: str, event: Event) -> None:
        outline = scripts.read(file, whole_files.read(self._side, file))
        for test in event["tests"]:
            name = unique = " > ".join(map(str, test["titles"]))
            outcome, family = Outcome(test["outcome"]), outline.family(name)
            if outcome is Outcome.PASSED and (test.get("doomed") or (family or name) in outline.doomed):
                outcome = Outcome.XFAILED
            case = self._failure(outcome, test, file) if outcome is Outcome.FAILED else Case(outcome)
            count = 1
            while f"{file}::{unique}" in results.cases:
                unique = f"{name} #{(count := count + 1)}"
            results.cases[f"{file}::{unique}"] = replace(
                case, seconds=(test.get("milliseconds") or 0) / 1000, family=f"{file}::{family}" if family else ""
            )
            if test.get("group") and outcome is Outcome.SKIPPED:  # node does not list what a skipped suite holds
                results.containers[f"{file}::{name}"] = case
        results.scopes.update(f"{file}::{' > '.join(titles)}" for titles in event.get("scopes", ()))
        if not event["errors"]:
            results.scopes.add(f"{file}::{OUTSIDE}")
        elif not event["tests"]:
            results.containers[file] = self._failure(Outcome.UNLOADABLE, event["errors"][0], file)
        elif file not in self.unfinished:
            results.cases[f"{file}::{OUTSIDE}"] = self._failure(Outcome.FAILED, event["errors"][0], file)

    def _note_an_early_exit(self, results: Results, event: Event) -> None:
        """`node --test` takes a file that calls process.exit(0) halfway for one that passed."""
        file = event["file"]
        if event["early"] and file not in results.containers:
            outline = scripts.read(file, whole_files.read(self._side, file))
            seen = (f"{file}::{name}" in results.cases or f"{file}::{name}" in results.scopes for name in outline.exact)
            if not (outline.exact and all(seen)) and (outline.exact or not event["code"]):
                results.containers[file] = Case(
                    Outcome.CRASHED, f"its process exited {event['code']} before its tests ended"
                )

    def _failure(self, outcome: Outcome, event: Event, file: str) -> Case:
        stack = self._side.portable(plain(event.get("stack", "")))
        line = re.search(rf"(?<![\w.-]){re.escape(paths.name(file))}:(\d+)", stack)
        message = plain(event.get("message", ""))[:_LONGEST]
        return whole_files.failure(self._side, outcome, message, file, int(line[1]) if line else None)

    def _of(self, kind: str) -> list[Event]:
        return self._events.get(kind, [])
