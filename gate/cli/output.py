"""Choosing formats, and writing them to stdout and to files."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

import click

from gate.cli import options
from gate.errors import GateError
from gate.model.finding import Verdict
from gate.model.plan import Plan
from gate.model.report import Report
from gate.render import escape
from gate.render.progress import Progress
from gate.render.text import Style
from gate.workflows.session import Session

# Each is a module of gate.render.
FORMATS = ("text", "json", "markdown")
VERDICT_FORMATS = (*FORMATS, "github", "sarif", "gitlab", "junit", "html")
_STATUS = {Verdict.PASS: 0, Verdict.BLOCK: 1, Verdict.INCONCLUSIVE: 3}


def _choices(formats: tuple[str, ...]) -> Callable[[options.Function], options.Function]:
    return options.group(
        click.option("--format", "form", type=click.Choice(formats), default="text", help="What to print."),
        click.option(
            "--output",
            "outputs",
            metavar="FORMAT=FILE",
            multiple=True,
            callback=lambda _context, _parameter, values: [_split(value, formats) for value in values],
            help="Also write FORMAT to FILE. Repeatable.",
        ),
        click.option("-v", "--verbose", is_flag=True, help="List what is otherwise counted."),
    )


def plans(function: options.Function) -> options.Function:
    return _choices(FORMATS)(function)


def verdicts(function: options.Function) -> options.Function:
    return _choices(VERDICT_FORMATS)(function)


@dataclass(frozen=True)
class Output:
    form: str
    files: tuple[tuple[str, Path], ...]
    verbose: bool

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Output":
        """Mistakes are refused now, not after the tests have run."""
        return cls(given["form"], tuple((form, destination(name)) for form, name in given["outputs"]), given["verbose"])

    def conclude(self, session: Session | None, report: Report) -> int:
        """Write the report, and give its exit status."""
        self.write(session, report)
        if "github" in (self.form, *(form for form, _ in self.files)):
            _add_step_summary(report)
        return _STATUS[report.judgement.verdict]

    def write(self, session: Session | None, result: Plan | Report) -> None:
        show(_render(self.form, result, Style(self.verbose, has_colour(sys.stdout))))
        for form, file in self.files:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(_render(form, result, Style(self.verbose)), encoding="utf-8")
            except OSError as error:
                raise GateError(f"--output: cannot write {file}: {error.strerror}", "Name another file.") from None
        if session:
            session.leave_out(file for _, file in self.files)


def progress() -> Progress:
    return Progress(sys.stderr, is_terminal(sys.stderr))


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def has_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def use_utf8() -> None:
    """For data, which must not depend on the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def show(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `gate check | head`: the exit status must still be the verdict
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def show_as(form: str, text: str, document: Callable[[], str]) -> None:
    """For a short answer, whose Markdown is its text in a code block."""
    show(
        document()
        if form == "json"
        else "\n".join(escape.block(text.rstrip("\n"))) + "\n"
        if form == "markdown"
        else text
    )


def _render(form: str, result: Plan | Report, style: Style) -> str:
    module = import_module(f"gate.render.{form}")
    return str(module.plan(result, style) if isinstance(result, Plan) else module.report(result, style))


def _add_step_summary(report: Report) -> None:
    from gate.render import github, markdown

    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(name, "ab") as file:
                file.write(b"\n" + markdown.within(report, github.SUMMARY_BYTES - file.tell() - 1).encode())
        except OSError as error:  # the verdict stands without it
            click.echo(escape.line(f"gate: cannot write the step summary {name}: {error.strerror}"), err=True)


def _split(text: str, formats: tuple[str, ...]) -> tuple[str, str]:
    form, _, name = text.partition("=")
    if form not in formats or not name:
        raise click.BadParameter(f"{text!r} is not FORMAT=FILE with one of {', '.join(formats)}")
    return form, name


def destination(name: str, option: str = "--output") -> Path:
    file = options.folder() / name
    nearest = next(path for path in (file, *file.parents) if path.exists())
    if nearest.is_dir() == (nearest == file) or not os.access(nearest, os.W_OK):
        raise GateError(f"{option}: cannot write {file}", "Name a file in a folder that can be written to.")
    return file
