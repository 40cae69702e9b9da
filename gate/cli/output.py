"""Choosing formats, and writing them to stdout and to files."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

import click

from gate.cli import options
from gate.errors import GateError
from gate.model.plan import Plan
from gate.model.report import Report
from gate.render.text import Style
from gate.workflows.session import Session

FORMATS = ("text", "json", "markdown")  # each is a module of gate.render

choices = options.group(
    click.option("--format", "form", type=click.Choice(FORMATS), default="text", help="What to print."),
    click.option(
        "--output", "outputs", metavar="FORMAT=FILE", multiple=True, help="Also write FORMAT to FILE. Repeatable."
    ),
    click.option("-v", "--verbose", is_flag=True, help="List what is otherwise counted."),
)


@dataclass(frozen=True)
class Output:
    form: str
    files: tuple[tuple[str, Path], ...]
    verbose: bool

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Output":
        """Mistakes are refused now, not after the tests have run."""
        return cls(given["form"], tuple(map(_destination, given["outputs"])), given["verbose"])

    def write(self, session: Session, result: Plan | Report) -> None:
        colour = is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")
        show(_render(self.form, result, Style(self.verbose, colour)))
        for form, file in self.files:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(_render(form, result, Style(self.verbose)), encoding="utf-8")
            except OSError as error:
                raise GateError(f"--output: cannot write {file}: {error.strerror}", "Name another file.") from None
        if inside := _inside(session.repo.root, (file for _, file in self.files)):
            session.state.add_residue(inside)  # gate's own report is no part of the next change


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def show(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `gate check | head`: the exit status must still be the verdict
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _render(form: str, result: Plan | Report, style: Style) -> str:
    module = import_module(f"gate.render.{form}")
    return str(module.plan(result, style) if isinstance(result, Plan) else module.report(result, style))


def _destination(text: str) -> tuple[str, Path]:
    form, _, name = text.partition("=")
    if form not in FORMATS or not name:
        raise click.BadParameter(f"{text!r} is not FORMAT=FILE with one of {', '.join(FORMATS)}", param_hint="--output")
    file = options.folder() / name
    nearest = next(path for path in (file, *file.parents) if path.exists())
    if nearest.is_dir() == (nearest == file) or not os.access(nearest, os.W_OK):
        raise GateError(f"--output: cannot write {file}", "Name a file in a folder that can be written to.")
    return form, file


def _inside(root: Path, files: Iterable[Path]) -> list[str]:
    return [real.relative_to(root).as_posix() for real in map(Path.resolve, files) if real.is_relative_to(root)]
