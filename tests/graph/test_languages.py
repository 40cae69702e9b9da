"""The radius in JavaScript, TypeScript, Go and Rust. No toolchain is needed to plan."""

import json
import random

import pytest
from shops import crate

DECLARES = "test('it', () => {});\n"
SCRIPTS = {"package.json": '{"scripts": {"test": "jest"}}', "tool/package.json": '{"dependencies": {"left-pad": "1"}}'}


def radius(project, files, changed):
    project.start(files).write({changed: files[changed] + "\n// edited\n"})
    return project.plan().radius


@pytest.mark.parametrize(
    ("user", "files"),
    [
        ("import a from '../src/a';", {}),
        ("import '../src/a.js';", {}),
        ("export * from '../src/a.ts';", {}),
        ("import a = require('../src/a');", {}),
        ("const a = require(`../src/a`);", {}),
        ("await import('../src/a');", {}),
        ("await import(`../src/${name}.js`);", {}),
        ("require('../src/' + name);", {}),
        ("require(name);", {}),
        ("import.meta.glob(['../src/*.ts']);", {}),
        ("jest.mock('../src/a');", {}),
        ("vi.mock(import('../src/a'));", {}),
        ("new Worker(new URL('../src/a.ts', import.meta.url));", {}),
        ("import '../src';", {"src/index.ts": "export { a } from './a';"}),
        ("import '../src/View.vue';", {"src/View.vue": "<template/>\n<script lang='ts'>import './a';</script>"}),
        ("import '../src/old';", {"src/old.js": "import './a';\nconst view = (n: number) => <b>{n}</b>;"}),
        ("import 'app/deep';", {"package.json": '{"name": "app", "exports": {"./*": {"import": "./src/a.ts"}}, "scripts": {"test": "jest"}}'}),
        ("import '#a';", {"package.json": '{"imports": {"#*": "./src/*.ts"}, "scripts": {"test": "jest"}}'}),
        ("import 'lib';", {"tsconfig.json": '{"extends": "./conf/base"}', "conf/base.json": '{/* c */ "compilerOptions": {"paths": {"lib": ["../src/a"],}}}'}),
        ("import 'a';", {"tsconfig.json": '{"compilerOptions": {"baseUrl": "src"}}'}),
        ("import '@/a';", {}),
        ("import '#all';", {"src/index.ts": "import './a';", "vite.config.js": "export default {alias: {'#all': './src'}};"}),
        ("import 'child_process';", {"package.json": '{"bin": "src/a.ts", "scripts": {"test": "jest"}}'}),
    ],
)  # fmt: skip
def test_a_script_reaches_the_test_that_uses_it(project, user, files):
    tests = {"test/a.test.ts": f"{user}\n{DECLARES}", "test/b.test.ts": f"import 'left-pad';\nimport 'fs';\n{DECLARES}"}
    found = radius(project, SCRIPTS | tests | {"src/a.ts": "export const a = 1;"} | files, "src/a.ts")
    assert (found.tests, found.degraded) == (("test/a.test.ts",), False)


@pytest.mark.parametrize(
    ("changed", "files"),
    [
        ("src/a.js", {"jest.config.js": "module.exports = {setupFiles: ['<rootDir>/setup']};", "setup.js": "require('./src/a');"}),
        ("src/a.js", {"package.json": '{"scripts": {"test": "jest"}, "jest": {"globalSetup": "./src/a.js"}}'}),
        ("src/a.js", {"package.json": '{"scripts": {"test": "node --import=./src/a.js --test"}}'}),
        ("__mocks__/fs.js", {"__mocks__/fs.js": ""}),
    ],
)  # fmt: skip
def test_setup_files_and_package_mocks_reach_every_test(project, changed, files):
    found = radius(project, SCRIPTS | {"a.test.js": DECLARES, "b.test.js": DECLARES, "src/a.js": ""} | files, changed)
    assert (found.tests, found.degraded) == (("a.test.js", "b.test.js"), False)


@pytest.mark.parametrize("changed", ["__snapshots__/a.test.js.snap", "src/__mocks__/a.js"])
def test_a_snapshot_or_a_mock_reaches_its_own_test(project, changed):
    files = {"a.test.js": "import './src/a';" + DECLARES, "b.test.js": DECLARES, "src/a.js": "", changed: ""}
    assert radius(project, SCRIPTS | files, changed).tests == ("a.test.js",)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"b.test.js": "import './nowhere';"}, "imports ./nowhere"),
        ({"b.test.js": "import 'unheard-of';"}, "imports unheard-of"),
        ({"b.test.js": "import {"}, "does not parse"),
        ({"a.test.js": DECLARES}, "no test imports src/a.js"),
    ],
)
def test_what_cannot_be_accounted_for_widens(project, files, reason):
    found = radius(
        project, SCRIPTS | {"a.test.js": "import './src/a';", "b.test.js": DECLARES, "src/a.js": ""} | files, "src/a.js"
    )
    assert found.degraded and reason in found.reasons[0] and len(found.tests) == 2


@pytest.mark.parametrize("encode", [lambda text: b"\xef\xbb\xbf" + text.encode(), lambda text: text.encode("utf-16"), lambda text: text.replace("\n", "\r\n").encode("cp1252")])  # fmt: skip
def test_scripts_as_editors_save_them(project, encode):
    files = {"a.test.js": encode("// é\nimport './src/é';\n" + DECLARES), "b.test.js": DECLARES, "src/é.js": ""}
    found = radius(project, SCRIPTS | files, "src/é.js")
    assert (found.tests, found.degraded) == (("a.test.js",), False)


@pytest.mark.parametrize(
    ("script", "runner"),
    [
        ("vitest", "vitest"),
        ("cross-env A=1 jest --ci", "jest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("npm run lint && npm run unit", "jest"),
        ("c8 --reporter text node --import tsx --test test/*.ts", "node"),
        ("jest && mocha", None),
        ("jest && vitest run", None),
        ("node check.js", None),
    ],
)
def test_a_script_has_a_runner_if_it_is_its_only_kind_of_test(project, script, runner):
    manifest = json.dumps({"scripts": {"test": script, "lint": "eslint .", "unit": "jest"}})
    (command,) = (one for one in project.start({"package.json": manifest}).plan().discovered if one.kind == "test")
    assert command.runner == runner


@pytest.mark.parametrize("seed", range(5))
def test_the_radius_is_the_closure_of_a_generated_workspace(project, seed):
    chance, names = random.Random(seed), [f"p{number // 6}/src/m{number}" for number in range(24)]
    uses = {name: chance.sample(names[:at], min(at, chance.randint(0, 2))) for at, name in enumerate(names)}
    files = {"package.json": '{"workspaces": ["p*"]}'}
    for name, needed in uses.items():
        package = name[:2]
        files[f"{package}/package.json"] = json.dumps({"name": f"@w/{package}", "scripts": {"test": "vitest"}})
        written = [f"./{one[7:]}" if one[:2] == package else f"@w/{one}" for one in needed]
        files[f"{name}.ts"] = "".join(
            chance.choice(["import '%s';", "require('%s');", "export * from '%s.js';"]) % one for one in written
        )
        files[f"{name}.test.ts"] = f"import './{name[7:]}';\n{DECLARES}"
    reached = {changed := chance.choice(names[:12])}
    for name in names:
        reached.update([name] * (not reached.isdisjoint(uses[name])))
    assert set(radius(project, files, f"{changed}.ts").tests) == {f"{name}.test.ts" for name in reached}


GO = {
    "go.mod": "module shop\n",
    "a/a.go": 'package a\n\nimport _ "embed"\n\n//go:embed "text files" all:more/*.md\nvar text string\n',
    "a/text files/deep/one.txt": "",
    "a/more/notes.md": "",
    "a/a_test.go": 'package a\n\nimport "shop/helper"\n',
    "a/second_test.go": "package a_test\n",
    "a/testdata/case.txt": "",
    "b/b.go": 'package b\n\nimport alias "shop/a"\n',
    "b/b_test.go": "package b\n",
    "helper/helper.go": "package helper\n",
    "c/c_test.go": "package c\n",
}
A = ("a/a_test.go", "a/second_test.go")


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("a/a.go", (*A, "b/b_test.go")),
        ("a/text files/deep/one.txt", (*A, "b/b_test.go")),
        ("a/more/notes.md", (*A, "b/b_test.go")),
        ("a/testdata/case.txt", A),
        ("helper/helper.go", A),
        ("a/second_test.go", A),
    ],
)
def test_go_packages_test_imports_embed_and_testdata(project, changed, tests):
    found = radius(project, GO, changed)
    assert (found.tests, found.degraded) == (tests, False)


RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["*"]\n[workspace.dependencies]\nalias = { path = "a", package = "a" }\n',
    "a/Cargo.toml": crate("a"),
    "a/src/lib.rs": '#![doc = include_str!("../README.md")]\nmod inner;\n',
    "a/src/inner.rs": "",
    "a/README.md": "",
    "a/tests/it/main.rs": "",
    "b/Cargo.toml": crate("b", "[dependencies]\nalias.workspace = true\n"),
    "b/src/main.rs": "",
    "c/Cargo.toml": crate("c", '[lib]\npath = "c.rs"\n[dev-dependencies]\nb = { path = "../b" }\n'),
    "c/c.rs": "",
    "d/Cargo.toml": crate("d", '[dependencies]\nc = { path = "../c" }\n'),
    "d/src/lib.rs": "",
}
OWN = ("a/src/lib.rs", "a/tests/it/main.rs")


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("a/src/inner.rs", (*OWN, "b/src/main.rs", "c/c.rs")),
        ("a/README.md", (*OWN, "b/src/main.rs", "c/c.rs")),
        ("a/tests/it/main.rs", OWN),
        ("c/c.rs", ("c/c.rs", "d/src/lib.rs")),
    ],
)
def test_crates_by_path_and_workspace_dependencies(project, changed, tests):
    found = radius(project, RUST, changed)
    assert (found.tests, found.degraded) == (tests, False)


PYTHON = {"pytest.ini": "", "test_plain.py": "", "test_starts.py": "import subprocess\nsubprocess.run(['tool'])\n"}


def test_a_python_test_that_starts_a_process_depends_on_a_go_program(project):
    files = PYTHON | {"go.mod": "module tool\n", "main.go": "package main\n", "main_test.go": "package main\n"}
    assert radius(project, files, "main.go").tests == ("main_test.go", "test_starts.py")
    assert [line.split()[-1] for _, line in project.commands() if "test" in line] == ["./...", "test_starts.py"]


def test_every_python_test_depends_on_a_native_library(project):
    files = PYTHON | {"Cargo.toml": crate("ext", '[lib]\ncrate-type = ["cdylib"]\n'), "src/lib.rs": ""}
    assert radius(project, files, "src/lib.rs").tests == ("src/lib.rs", "test_plain.py", "test_starts.py")
