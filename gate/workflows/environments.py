"""What a run depends on besides its tree, in a form that can be compared later and elsewhere."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from gate import process
from gate.git import trees
from gate.ledger.cache import digest
from gate.ledger.ledger import FOLDER
from gate.ledger.state import content_of
from gate.model import paths
from gate.model.command import Command
from gate.model.globs import Globs
from gate.model.plan import Graph
from gate.model.record import Environment
from gate.model.trace import Interpreter
from gate.workflows.session import Session

_PLATFORM = f"{sys.platform} {os.uname().machine}"


def of_trace(session: Session, graph: Graph, command: Command, interpreter: Interpreter) -> str:
    """The interpreter, its packages, and the variables that the code names. Nothing in it depends on the root."""
    python = _program(session, command.python or "python", "")
    return _portable(
        session, (*_python(session, python, command.folder, interpreter.sites), _named(session, graph, {}))
    )


def of_tests(session: Session, graph: Graph, command: Command, interpreter: Interpreter) -> Environment:
    """Of a run of pytest on the planned interpreter. A trace does not see a test ask whether an ignored file exists."""
    python = _program(session, command.python or "python", "")
    return Environment(
        _PLATFORM,
        python.removeprefix(f"{session.repo.root}/"),
        "Python {}.{}".format(*interpreter.version),
        interpreter.sites,
        _portable(session, _python(session, python, command.folder, interpreter.sites)),
        _portable(session, (_named(session, graph, dict(command.env)), _lone_ignored(session))),
    )


def of_command(session: Session, argv: Iterable[str], command: Command) -> Environment:
    """gate cannot see what any other command reads, so every variable counts, and every lone ignored file."""
    root, config = session.repo.root, session.config
    program, python = (
        _program(session, name, command.folder) for name in (next(iter(argv)), command.python or "python")
    )
    sites = [str(site) for site in Path(python).parent.parent.glob("lib*/*/site-packages")] if python else []
    folders = (root / folder / name for folder in paths.upwards(command.folder) for name in config.baseline.linked)
    idle = Globs((*config.baseline.unlinked.patterns, ".bin"))
    modules = [[(name, content_of(one / name)) for name in _listing(one) if name not in idle] for one in folders]
    tool = "" if Path(program).is_relative_to(root) or program == python else _stamp(program)
    ignored = [(entry, content_of(root / entry)) for entry in _lone_ignored(session)]
    env = {**session.repo.env, **dict(command.env)}
    variables = sorted(item for item in env.items() if item[0] not in config.runs.volatile_env)
    flags = env.get("MAKEFLAGS", "").split()
    variables += [("MAKEFLAGS", flag) for flag in flags if not re.fullmatch(config.evidence.idle_make_flags, flag)]
    packages = _portable(session, (_python(session, python, command.folder, sites), modules, tool, ignored))
    return Environment(
        _PLATFORM, program.removeprefix(f"{root}/"), packages=packages, variables=_portable(session, variables)
    )


def is_current(session: Session, graph: Graph, command: Command, argv: Iterable[str], then: Environment) -> bool:
    if not then.interpreter:
        return then == of_command(session, argv, command)
    now = of_tests(session, graph, command, Interpreter(sites=then.sites))
    return all(getattr(now, name) == getattr(then, name) for name in ("platform", "program", "packages", "variables"))


def is_planned_interpreter(session: Session, command: Command, started: str, interpreter: Interpreter) -> bool:
    """Whether a pytest that someone started ran on the interpreter that a plan would use."""
    planned, actual = Path(_program(session, command.python or "python", "")), Path(interpreter.executable)
    is_same = actual.parent == planned.parent and actual.resolve() == planned.resolve()
    return is_same or starts_the_planned_interpreter(session, replace(command, run=(started,)))


def starts_the_planned_interpreter(session: Session, command: Command) -> bool:
    """By its first word alone: that interpreter, or the `pytest` beside it."""
    planned = Path(_program(session, command.python or "python", ""))
    launcher = Path(_program(session, command.run[0], command.folder))
    return launcher == planned or (launcher.parent == planned.parent and launcher.name == "pytest")


def _lone_ignored(session: Session) -> list[str]:
    """Ignored files outside ignored folders, such as .env."""
    config = session.config
    alone = (entry for entry in trees.ignored(session.repo) if entry[-1] != "/" and not paths.within(entry, FOLDER))
    return [entry for entry in alone if entry not in config.evidence.outputs and entry not in config.runs.caches]


def _program(session: Session, name: str, folder: str) -> str:
    return process.find_program(name, session.repo.root / folder, session.repo.env) or ""


def _python(session: Session, python: str, folder: str, sites: Iterable[str]) -> tuple[object, ...]:
    root = session.repo.root
    chosen = [content_of(root / place / ".python-version") for place in (folder, "")]
    suffixes = ("-info", ".egg", ".egg-link", ".pth")
    installed = [[name for name in _listing(root / site) if name.endswith(suffixes)] for site in sites]
    return python, os.path.realpath(python), chosen, installed


def _named(session: Session, graph: Graph, stated: Mapping[str, str]) -> list[tuple[str, str]]:
    env, config = {**session.repo.env, **stated}, session.config
    named = (name for name in sorted(env) if name in graph.words or name in config.radius.python.variables)
    return [(name, env[name]) for name in named if name not in config.runs.volatile_env]


def _listing(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _stamp(program: str) -> object:
    return (os.path.realpath(program), os.path.getsize(program)) if program else ""


def _portable(session: Session, facts: object) -> str:
    return digest(ascii(facts).replace(ascii(str(session.repo.root))[1:-1], ""))
