"""The manual says what gate does."""

import re
import shlex
import shutil
import subprocess

import click
import pytest
from harness import ROOT, configured
from ruamel.yaml import YAML

from gate.cli.main import gate
from gate.config import schema
from gate.model.finding import Cell, Finding, Source
from gate.workflows.ruling import Leniency, judge

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def commands(command=gate, words=("gate",)):
    yield words, command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), (*words, name))


def invocations(text):
    """The arguments of each `gate` in some shell lines."""
    for part in re.split(r"\n|;|&&|\|", text.replace("\\\n", " ")):
        if match := re.search(r'(?:^(?:\$ )?|^ (?! )|Example: |"\$\()gate ([^<>)]*)', part):
            yield shlex.split(match[1], comments=True)


def parse(words, command=gate):
    """As far as running it: an unknown command or option, or a bad value, raises."""
    with command.make_context("gate", list(words)) as context:
        if isinstance(command, click.Group):
            name, *rest = [*context._protected_args, *context.args]
            parse(rest, command.resolve_command(context, [name])[1])


def follow(project, page, first=""):
    """Type the page's console examples into one shell, and compare what they print. In a page, ... stands for any text."""
    steps = [step.split("\n", 1) for block in blocks(page, "console") for step in re.split(r"(?m)^\$ ", block)[1:]]
    script = first + "".join(f"{line}\necho ====\n" for line, _ in steps)
    *outputs, _ = project.run("sh", "-c", script).out.split("====\n")
    for (line, shown), output in zip(steps, outputs, strict=True):
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(pattern, output, re.DOTALL), f"{page.name}: $ {line}\n{output}"


def links(page):
    """Each file of the project that the page links to, with the heading that the link names, if any."""
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_tutorial_prints_what_it_shows(project):
    shutil.copytree(ROOT / "examples/demo", project.root / "examples/demo")
    follow(project.with_gate_on_path(), ROOT / "docs/tutorial.md")


def test_the_reference_prints_what_it_shows_for_the_tutorials_break(project):
    shutil.copytree(ROOT / "examples/demo", project.root / "shop")
    setup = """
        cd shop && git init -q -b main && git add -A && git commit -q -m Open && git switch -q -c cheaper
        sed -i.bak 's/total >= /total > /' shop/prices.py
    """
    project.with_gate_on_path().run("sh", "-ec", setup).exits(0)
    for name in ("base", "plan", "radius", "rules", "check", "review", "flip", "quality"):
        page = ROOT / f"docs/reference/{name}.md"
        assert blocks(page, "console"), name
        follow(project, page, first="cd shop && git clean -fq\n")


def test_the_readme_shows_the_demos_real_output(project):
    (shown,) = blocks(ROOT / "README.md", "console")
    assert shown.partition("\n")[2] in project.with_gate_on_path().run("sh", ROOT / "examples/demo.sh").exits(0).out


@each_page
def test_its_command_lines_parse_and_its_configurations_load(page):
    for words in (words for block in (*blocks(page, "sh"), *blocks(page, "console")) for words in invocations(block)):
        parse(words)
    for block in blocks(page, "yaml"):
        document = YAML(typ="safe").load(block)
        if isinstance(document, dict) and not document.keys().isdisjoint(
            schema.schema()["properties"].keys() - {"findings"}
        ):
            assert configured(block) != configured() or "quality:" in block


@each_page
def test_its_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), file


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


@pytest.mark.parametrize(
    ("words", "command"), list(commands()), ids=lambda value: " ".join(value) if isinstance(value, tuple) else ""
)
def test_every_help_has_an_example_that_parses_and_the_reference_names_every_option(words, command):
    examples = list(invocations(command.help))
    assert examples
    for example in examples:
        parse(example)
    manual = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    options = [parameter.opts[-1] for parameter in command.params if isinstance(parameter, click.Option)]
    assert [option for option in options if option not in manual] == []


def test_the_rules_reference_has_every_section_and_each_cells_real_ruling():
    page = (ROOT / "docs/reference/rules.md").read_text()
    assert [name for name in (*schema.schema()["properties"], *Cell) if f"`{name}`" not in page] == []
    rows = re.findall(r"(?m)^\| (`.*?) \|.*\| ?`?([\w-]*)`? \| (\w+) \|$", page.partition("## Cells")[2])
    assert len(rows) > 25
    for cells, rule, action in rows:
        source = Source.POLICY if rule == "policy" else Source.TEST
        found = [Finding(source, Cell(cell), "x") for cell in re.findall(r"\w+", cells)]
        judged = judge(found, configured(), Leniency()).findings
        assert {(finding.rule or "", finding.action) for finding in judged} == {(rule, action)}


def test_the_shell_completes_commands_and_options(project):
    def completed(*words):
        script = f'eval "$(gate completion bash)"; COMP_WORDS=(gate {" ".join(words)}); COMP_CWORD={len(words)}; _gate_completion gate; echo "${{COMPREPLY[*]}}"'
        return project.run("bash", "-c", script).out.split()

    if subprocess.run(["bash", "-c", "((BASH_VERSINFO > 3))"]).returncode:
        pytest.skip("needs bash 4.4")
    project.with_gate_on_path()
    assert (completed("qu"), completed("check", "--no"), completed("hook", "install", "o")) == (
        ["quality"],
        ["--no-run"],
        ["opencode"],
    )
