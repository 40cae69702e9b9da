"""Which Python tests a change reaches."""

import random

import pytest
from harness import HARMLESS

from gate.languages.python.graph import facts as python_facts

FAR, SUMS, WORDS = "tests/test_far.py", "tests/test_sums.py", "tests/test_words.py"
RUN = "import subprocess, sys\n"


@pytest.mark.parametrize(
    "files",
    [
        {FAR: "def test():\n    import lib.sums as s"},
        {FAR: "from lib import sums"},
        {FAR: "try:\n    import lib.sums\nexcept ImportError: pass"},
        {FAR: "import lib\nlib.sums.add"},
        {FAR: "from lib.a.b import c", "lib/a/b/c.py": "from ...sums import add"},
        {FAR: "import lib.a.c", "lib/a/__init__.py": "from .. import sums", "lib/a/c.py": ""},
        {FAR: "import helper", "tests/helper.py": "import lib.sums"},
        {FAR: "import tool", "lib/a/__init__.py": "", "lib/a/tool.py": "import sys, lib.sums\nsys.path.append('x')"},
        {FAR: "mock.patch('lib.sums.add')"},
        {FAR: "load('lib.sums:add')"},
        {FAR: "import importlib\nimportlib.import_module('.sums', 'lib')"},
        {FAR: "from importlib import import_module as get\nget('lib.' + name)"},
        {FAR: "__import__(name)"},
        {FAR: "find('lib.%s' % name)"},
        {FAR: "import lib.lazy", "lib/lazy.py": "import importlib\nimportlib.import_module(f'{__package__}.{x}')"},
        {FAR: "import site_settings", "site_settings.py": "INSTALLED_APPS = ['lib']"},
        {FAR: "execute('lib/sums.py')"},
        {FAR: "doctest.testfile('GUIDE.md')", "GUIDE.md": ">>> from lib.sums import add"},
        {FAR: "configure('app.ini')", "app.ini": "handler = lib.sums:add"},
        {FAR: "Path('lib').rglob('*.py')"},
        {FAR: RUN + "code = 'import os; from lib.sums import add'"},
        {FAR: "'>>> from lib.sums import *'"},
        {FAR: RUN + "line = \"python -c 'from lib.sums import add; add(1, 2)'\""},
        {
            FAR: "import lib.cli",
            "lib/cli.py": RUN + "start([sys.executable, '-m', name])",
            "lib/__main__.py": "from . import sums",
        },
        {FAR: RUN + "subprocess.run(['x'])", "lib/__main__.py": "from . import sums"},
        {FAR: RUN + "subprocess.run(['./run.sh'])", "run.sh": ""},
        {FAR: RUN, "setup.cfg": "[options.entry_points]\nconsole_scripts =\n  x = lib.sums:add\n"},
        {FAR: "import alias", "alias.py": "import middle", "src/middle.py": "import lib.sums"},
        {FAR: b"# coding: latin-1\n# \xe9\nimport lib.sums\r\n"},
    ],
    ids=lambda files: str(files[FAR])[-40:],
)
def test_ways_to_depend_on_a_module(memory_project, files):
    radius = memory_project.library(files).edit(*HARMLESS).plan().radius
    assert (radius.tests, radius.degraded) == ((FAR, SUMS), False)


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"conftest.py": "import lib.sums"}, ""),
        ({"tests/conftest.py": "pytest_plugins = ['plug']", "plug.py": "import lib.sums"}, ""),
        ({"tests/a/conftest.py": "import lib.sums\ndef pytest_collection_modifyitems(): pass"}, ""),
        ({}, 'addopts = "-p lib.sums"'),
        ({}, '[project.entry-points.pytest11]\nx = "lib.sums"'),
        ({"lib/__init__.py": "from . import sums"}, ""),
    ],
)
def test_what_every_test_loads(memory_project, files, settings):
    radius = memory_project.library(files, settings).edit(*HARMLESS).plan().radius
    assert (radius.tests, radius.degraded) == ((SUMS, WORDS), False)


def test_an_import_that_only_the_base_had_still_counts(memory_project):
    memory_project.library({FAR: "import lib.sums"}).write({"lib/sums.py": None, SUMS: None, FAR: ""})
    assert memory_project.plan().radius.tests == (FAR, SUMS)


@pytest.mark.parametrize(
    ("settings", "tests"),
    [
        ('python_files = "check_*.py"', ["other/check_a.py", "other/test_b.txt"]),
        ('testpaths = ["oth*"]', ["other/test_a.py", "other/test_b.txt"]),
        ('norecursedirs = ["other", "build"]', [SUMS]),
        ('addopts = "--ignore tests --ignore-glob=*_b.txt"', ["other/test_a.py"]),
        (
            'addopts = "--doctest-modules --doctest-glob=*.rst other"',
            ["other/a.rst", "other/doc.py", "other/test_a.py"],
        ),
    ],
)
def test_tests_are_what_pytest_collects(project, settings, tests):
    uses = "import lib.sums\ndef test_it(): pass\n"
    example = ">>> import lib.sums\n>>> 1\n1\n"
    files = dict.fromkeys(["other/check_a.py", "other/test_a.py", "build/test_a.py"], uses)
    files |= {"other/test_b.txt": example, "other/a.rst": example, "other/doc.py": f'"""\n{example}"""'}
    project.library(files | {WORDS: None}, settings).edit(*HARMLESS)
    collected = project.run("python", "-m", "pytest", "--collect-only", "-q").exits(0).out
    assert sorted({line.partition("::")[0] for line in collected.splitlines() if "::" in line}) == tests
    assert list(project.plan().radius.tests) == tests


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ({}, {"lib/new.py": ""}, "no test imports lib/new.py"),
        ({WORDS: "shout('a')", "plugins/a.py": ""}, {"plugins/a.py": "1"}, "no test imports plugins/a.py"),
        ({}, {"lib/table.csv": ""}, "lib/table.csv is not in the import graph"),
        ({}, {"lib/sums.py": "def ("}, "lib/sums.py does not parse"),
        ({}, {"lib/sums.py": "import lib.nowhere"}, "lib/sums.py imports lib.nowhere"),
        ({"lib/words.py": "print 'old'"}, {"lib/sums.py": ""}, "lib/words.py does not parse"),
        ({}, {"pytest.ini": ""}, "pytest.ini holds the test runner's settings"),
        ({}, {"requirements.txt": ""}, "requirements.txt is a dependency file"),
    ],
)
def test_widening_states_its_reason(memory_project, before, after, reason):
    radius = memory_project.library(before).write(after).plan().radius
    assert (radius.degraded, radius.method, radius.tests) == (True, "all", (SUMS, WORDS))
    assert reason in radius.reasons[0]


@pytest.mark.parametrize(
    "files",
    [
        {"tests/data/old.py": "print 'not Python 3'"},
        {"lib/words.py": "from ._version import V"},
        {"lib/words.py": "from ._fast import f", "lib/_fast.pyx": ""},
        {"lib/words.py": "try:\n    from .optional import x\nexcept ImportError:\n    x = None"},
        {"lib/words.py": "import docker.errors", "docker/tool.py": ""},
    ],
)
def test_what_does_not_widen(memory_project, files):
    assert memory_project.library(files).edit(*HARMLESS).plan().radius.tests == (SUMS,)


def test_radius_settings(memory_project):
    memory_project.library({"lib/mid.py": "import lib.sums", FAR: "import lib.mid"}).edit(*HARMLESS)

    def radius(settings):
        memory_project.start({"gate.yaml": f"radius: {settings}"})
        return memory_project.write({"lib/sums.py": f"# {settings}", "lib/a.png": settings}).plan().radius

    assert radius("{inert: ['*.png'], always: [test_words.py]}").tests == (FAR, SUMS, WORDS)
    shallow = radius("{inert: ['*.png'], depth: 1}")
    assert (shallow.tests, shallow.partial, shallow.degraded) == ((SUMS,), True, False)


def test_facts_are_read_once_for_each_content(project, monkeypatch):
    project.library().plan()
    read, parsed = python_facts.read, []
    monkeypatch.setattr(python_facts, "read", lambda source, settings: parsed.append(source) or read(source, settings))
    project.edit(*HARMLESS).write({"lib/copy.py": (project.root / "lib/words.py").read_text()}).plan()
    assert parsed == [(project.root / "lib/sums.py").read_bytes()]


@pytest.mark.parametrize("seed", range(4))
def test_the_radius_is_exactly_the_tests_that_load_the_module(project, seed):
    rng = random.Random(seed)
    forms = ["import pkg.{}", "from pkg import {}", "from pkg.{} import *", "__import__('pkg.{}')"]
    files = {"pytest.ini": "", "pkg/__init__.py": ""}
    for number in range(12):
        imports = [rng.choice(forms).format(f"m{other}") for other in range(number) if rng.random() < 0.2]
        files[f"pkg/m{number}.py"] = "\n".join(imports)
        files[f"tests/test_{number}.py"] = rng.choice(forms).format(f"m{number}") + "\ndef test(): pass"
    project.start(files).write({f"pkg/m{rng.randrange(6)}.py": "raise RuntimeError"})
    out = project.run("python", "-m", "pytest", "-q", "--tb=no").out
    broken = {line.split()[1] for line in out.splitlines() if line.startswith("ERROR ")}
    assert set(project.plan().radius.tests) == broken != set()


@pytest.mark.parametrize(
    ("source", "prose"),
    [("Path(__file__).parent / f'{name}.md'", "app/system.md"), ("Path('prompts').iterdir()", "prompts/a/system.md")],
)
def test_prose_that_code_gathers_is_behaviour(memory_project, source, prose):
    memory_project.library({FAR: "import app.load", "app/load.py": source, prose: "", "notes/other.md": ""})
    assert memory_project.write({"notes/other.md": "new"}).plan().classification.primary == "docs-only"
    assert memory_project.write({prose: "new"}).plan().radius.tests == (FAR,)
