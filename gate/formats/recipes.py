"""The targets of a Makefile or a Justfile, read without running anything.

Each target maps to its commands. A prerequisite appears as a call of the tool, as in `make other`.
"""

import re

_MAKE_VARIABLE = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(\+|\?|!|:{1,3})?=\s*(.*)")
_MAKE_RULE = re.compile(r"([^\s:=#][^:=#]*?)\s*&?::?(?!=)\s*([^;#]*)(?:;(.*))?")
_JUST_VARIABLE = re.compile(r"(?:export\s+)?([\w-]+)\s*:=\s*(.*)")
_JUST_ALIAS = re.compile(r"alias\s+([\w-]+)\s*:=\s*([\w-]+)")
_JUST_RULE = re.compile(r"""@?([\w-]++)((?:"[^"]*"|'[^']*'|[^:])*+):(?!=)([^#]*)""")
_EXPANSIONS = 8
_LONGEST = 100_000


def make(source: str) -> dict[str, str]:
    variables = {"MAKE": "make"}
    rules: list[tuple[str, list[str]]] = []
    exported: list[str] = []
    defining = None
    for line in re.sub(r"\\\n\s*", " ", source).split("\n"):
        if defining:
            if line.strip() == "endef":
                defining = None
            else:
                variables[defining] += "\n" + _command(line)
        elif line.startswith("\t"):
            if rules:
                rules[-1][1].append(_command(line))
        elif match := re.match(r"define\s+([\w.-]+)", line):
            defining = match[1]
            variables[defining] = ""
        elif match := _MAKE_VARIABLE.fullmatch(line.strip()):
            name, operator, value = match.groups()
            variables[name] = f"{variables.get(name, '')} {value}".strip() if operator == "+" else value
            exported += [f"export {name}='$({name})'"] if line.startswith("export") else []
        elif (match := _MAKE_RULE.match(line.strip())) and "=" not in match[2]:
            rules.append((match[1], [f"make {match[2]}" if match[2].strip() else "", _command(match[3] or "")]))
    targets: dict[str, str] = {}
    pattern = r"\$[({](?:call )?([\w.-]+)(?:,[^)}]*)?[)}]"
    for names, commands in rules:
        body = _expand("\n".join(filter(None, exported * any(commands) + commands)), pattern, variables)
        for name in _expand(names, pattern, variables).split():
            targets[name] = f"{targets.get(name, '')}\n{body}".strip()
    return targets


def just(source: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    recipes: dict[str, list[str]] = {}
    body: list[str] = []
    for line in source.split("\n"):
        if line[:1] in (" ", "\t"):
            body.append(_command(line))
        elif match := _JUST_ALIAS.match(line):
            recipes[match[1]] = [f"just {match[2]}"]
        elif match := _JUST_VARIABLE.match(line):
            variables[match[1]] = match[2].strip().strip("\"'")
        elif match := _JUST_RULE.match(line):
            body = [f"just {match[3].replace('(', ' ').replace(')', ' ')}"] if match[3].strip() else []
            parameters = re.sub(r"""=("[^"]*"|'[^']*')""", "=", match[2]).split()
            if all("=" in word or word.startswith("*") for word in parameters):  # it can be called bare
                recipes[match[1]] = body
    pattern = r"\{\{\s*([\w-]+)\s*\}\}"
    return {name: _expand("\n".join(lines).strip(), pattern, variables) for name, lines in recipes.items()}


def _command(line: str) -> str:
    line = line.strip().lstrip("@+-")
    return "" if line.startswith("#") else line


def _expand(body: str, pattern: str, variables: dict[str, str]) -> str:
    for _ in range(_EXPANSIONS):
        if sum(len(variables.get(name, "")) for name in re.findall(pattern, body)) + len(body) > _LONGEST:
            break
        if (expanded := re.sub(pattern, lambda match: variables.get(match[1], match[0]), body)) == body:
            break
        body = expanded
    return body
