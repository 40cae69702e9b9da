"""Options that several commands share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gate.errors import GateError
from gate.model.command import Kind

if TYPE_CHECKING:
    from gate.model.plan import Narrowing
    from gate.workflows.ruling import Leniency
    from gate.workflows.session import Options

Function = TypeVar("Function", bound=Callable[..., Any])


def group(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _remember(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    """-C and --config may come before or after the command's name."""
    if value is not None:
        context.meta[f"gate.{parameter.name}"] = value


place = group(
    click.option(
        "-C", "folder", metavar="DIR", expose_value=False, callback=_remember, help="Run as if started in DIR."
    ),
    click.option(
        "--config", metavar="FILE", expose_value=False, callback=_remember, help="Read FILE instead of gate.yaml."
    ),
)
policy = click.option(
    "--policy",
    type=click.Choice(["head", "base"]),
    default="head",
    help="Whose configuration applies. With base, a change cannot loosen its own gate.",
)
base = group(
    click.option("--base", metavar="REF", help="Compare with the merge base of REF and the head."),
    click.option("--fetch", is_flag=True, help="Fetch the base if this clone lacks it."),
    policy,
)
change = group(
    base,
    click.option("--staged", is_flag=True, help="Judge the index instead of the working tree."),
    click.option("--head", metavar="REF", help="Judge a commit instead of the working tree."),
)
_KIND = click.Choice([kind.value for kind in Kind])
planning = group(
    click.option("--all", "everything", is_flag=True, help="The whole suite, even for an empty diff."),
    click.option("--radius", type=click.Choice(["graph", "trace", "all"]), help="How tests are selected."),
    click.option("--only", type=_KIND, multiple=True, help="Keep only commands of this kind. Repeatable."),
    click.option("--skip", type=_KIND, multiple=True, help="Leave out commands of this kind. Repeatable."),
    click.option("--max-cost", metavar="TIER", help="Leave out commands that cost more: low, medium or high."),
)


class Number(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail("give a number", param, ctx)
        return number

    def _describe_range(self) -> str:
        return super()._describe_range() if self.min is not None else ""


def _reason(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():
        raise click.BadParameter("give the reason for overriding")
    return value


override = click.option("--override", metavar="REASON", callback=_reason, help="Pass whatever is found, and say why.")


timeout = click.option(
    "--timeout", type=Number(0, 1e8, min_open=True), metavar="SECONDS", help="Time limit of each run."
)
form = click.option(
    "--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text", help="What to print."
)


def leniency(given: dict[str, Any]) -> "Leniency":
    from gate.workflows.ruling import Leniency

    return Leniency(given.get("max_regressions"), given.get("allow_missing", False), given["override"])


def session_options(given: dict[str, Any]) -> "Options":
    from gate.workflows.session import Options

    if given.get("staged") and given.get("head") is not None:
        raise click.UsageError("--staged and --head name different changes; give one of them.")
    config = click.get_current_context().meta.get("gate.config")
    return Options(
        folder=folder(),
        config=Path(config) if config is not None else None,
        base=given.get("base"),
        staged=given.get("staged", False),
        head=given.get("head"),
        fetch=given.get("fetch", False),
        base_policy=given.get("policy") == "base",
    )


def here() -> "Options":
    """For a command that compares nothing, and so must not fail for want of a base."""
    return session_options({"base": "HEAD"})


def narrowing(given: dict[str, Any]) -> "Narrowing":
    from gate.model.plan import Narrowing

    return Narrowing(tuple(map(Kind, given["only"])), tuple(map(Kind, given["skip"])), given["max_cost"])


def folder() -> Path:
    named = click.get_current_context().meta.get("gate.folder", ".")
    try:
        found = Path(os.path.abspath(named))
    except FileNotFoundError:
        raise GateError(
            "the current folder no longer exists", "Change to the repository, or name it with -C DIR."
        ) from None
    if not found.is_dir():
        raise GateError(f"-C {named}: there is no such folder", "Name a folder inside the repository.")
    return found.resolve()
