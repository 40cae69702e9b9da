"""Reads the targets of a Makefile or a Justfile without running anything.

Each target maps to its commands. A prerequisite appears as a call of the tool, as in `make other`.
"""

import re
from dataclasses import dataclass, field

_MAKE_VARIABLE = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(\+|\?|!|:{1,3})?=\s*(.*)")
_MAKE_DEFINE = re.compile(r"define\s+([\w.-]+)")
_MAKE_RULE = re.compile(r"(?P<targets>[^\s:=#][^:=#]*?)\s*&?::?(?!=)\s*(?P<needs>[^;#]*)(?:;(?P<command>.*))?")
_MAKE_REFERENCE = re.compile(r"\$[({](?:call )?([\w.-]+)(?:,[^)}]*)?[)}]")
_JUST_VARIABLE = re.compile(r"(?:export\s+)?([\w-]+)\s*:=\s*(.*)")
_JUST_ALIAS = re.compile(r"alias\s+([\w-]+)\s*:=\s*([\w-]+)")
_JUST_RULE = re.compile(r"""@?(?P<name>[\w-]++)(?P<parameters>(?:"[^"]*"|'[^']*'|[^:])*+):(?!=)(?P<needs>[^#]*)""")
_JUST_REFERENCE = re.compile(r"\{\{\s*([\w-]+)\s*\}\}")
# Variables may refer to each other without end, so expanding them is bounded.
_MOST_EXPANSIONS = 8
_LONGEST_BODY = 100_000


@dataclass
class _Rule:
    targets: str
    commands: list[str]


@dataclass
class _Makefile:
    variables: dict[str, str] = field(default_factory=lambda: {"MAKE": "make"})
    exports: list[str] = field(default_factory=list)  # as the shell commands that would do the same
    rules: list[_Rule] = field(default_factory=list)


def make(source: str) -> dict[str, str]:
    makefile = _read_makefile(source)
    targets: dict[str, str] = {}
    for rule in makefile.rules:
        commands = [command for command in rule.commands if command]
        if commands:
            commands = makefile.exports + commands
        body = _expand("\n".join(commands), _MAKE_REFERENCE, makefile.variables)
        for name in _expand(rule.targets, _MAKE_REFERENCE, makefile.variables).split():
            targets[name] = f"{targets.get(name, '')}\n{body}".strip()
    return targets


def just(source: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    recipes: dict[str, list[str]] = {}
    body: list[str] = []
    for line in source.split("\n"):
        if line.startswith((" ", "\t")):
            body.append(_command(line))
        elif alias := _JUST_ALIAS.match(line):
            recipes[alias[1]] = [f"just {alias[2]}"]
        elif variable := _JUST_VARIABLE.match(line):
            variables[variable[1]] = variable[2].strip().strip("\"'")
        elif rule := _JUST_RULE.match(line):
            body = []
            if rule["needs"].strip():
                body.append("just " + rule["needs"].replace("(", " ").replace(")", " "))
            if _needs_no_arguments(rule["parameters"]):
                recipes[rule["name"]] = body
    return {name: _expand("\n".join(lines).strip(), _JUST_REFERENCE, variables) for name, lines in recipes.items()}


def _read_makefile(source: str) -> _Makefile:
    makefile = _Makefile()
    variables = makefile.variables
    defining = None  # the variable whose `define` block is being read
    for line in re.sub(r"\\\n\s*", " ", source).split("\n"):
        if defining:
            if line.strip() == "endef":
                defining = None
            else:
                variables[defining] += "\n" + _command(line)
        elif line.startswith("\t"):
            if makefile.rules:
                makefile.rules[-1].commands.append(_command(line))
        elif define := _MAKE_DEFINE.match(line):
            defining = define[1]
            variables[defining] = ""
        elif assignment := _MAKE_VARIABLE.fullmatch(line.strip()):
            name, operator, value = assignment.groups()
            variables[name] = f"{variables.get(name, '')} {value}".strip() if operator == "+" else value
            if line.startswith("export"):
                makefile.exports.append(f"export {name}='$({name})'")
        elif (rule := _MAKE_RULE.match(line.strip())) and "=" not in rule["needs"]:
            prerequisites = f"make {rule['needs']}" if rule["needs"].strip() else ""
            makefile.rules.append(_Rule(rule["targets"], [prerequisites, _command(rule["command"] or "")]))
    return makefile


def _needs_no_arguments(parameters: str) -> bool:
    """Whether each of a recipe's parameters has a default, or takes any number of values."""
    without_defaults = re.sub(r"""=("[^"]*"|'[^']*')""", "=", parameters)
    return all("=" in word or word.startswith("*") for word in without_defaults.split())


def _command(line: str) -> str:
    """Drop comments, and the prefixes that only say how a command is echoed or checked."""
    line = line.strip().lstrip("@+-")
    return "" if line.startswith("#") else line


def _expand(body: str, reference: re.Pattern[str], variables: dict[str, str]) -> str:
    for _ in range(_MOST_EXPANSIONS):
        growth = sum(len(variables.get(name, "")) for name in reference.findall(body))
        if len(body) + growth > _LONGEST_BODY:
            break
        expanded = reference.sub(lambda match: variables.get(match[1], match[0]), body)
        if expanded == body:
            break
        body = expanded
    return body
