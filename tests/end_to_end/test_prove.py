"""gate prove and gate verify."""

import hashlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest
from harness import BREAK, LIBRARY, ROOT, alive, toolchain, validator

GREEN = ["test", "-e", "green"]
SUMS = LIBRARY["lib/sums.py"]


def prove(project, *command, exits, options=(), **how):
    shutil.rmtree(out := project.home / "out", ignore_errors=True)
    done = project.gate(
        "prove", "--red", "main", "--green", "work", "--out", out, "--format", "json", *options, "--", *command, **how
    )
    evidence = json.loads(done.exits(exits).out)
    validator("prove").validate(evidence)
    assert project.ask("verify", out)["status"] == evidence["status"]
    assert not list(project.temp.glob("gate-*"))
    return evidence


def log(project, name):
    return (project.home / "out" / name).read_text()


@pytest.fixture
def fixed(project):
    project.start({".gitignore": "node_modules\n.venv\n*.tmp\n", "a.txt": ""}).commit({"green": ""})
    return project


@pytest.mark.parametrize("start", [[".venv/bin/pytest"], [".venv/bin/python", "-I", "-m", "pytest"]])
def test_a_real_fix_with_pytest_in_an_editable_environment(project, start):
    files = {path.replace("lib/", "src/lib/"): text for path, text in LIBRARY.items()}
    project.start(files | {"src/lib/sums.py": SUMS.replace(*BREAK[1:])}).commit(
        {"src/lib/sums.py": SUMS, "tests/test_new.py": ""}
    )
    project.venv(editable_dot_pth=f"{project.root}/src\n")
    launcher = (
        project.write(
            {".venv/bin/pytest": f"#!{project.root}/.venv/bin/python\nimport pytest, sys; sys.exit(pytest.main())"}
        ).root
        / ".venv/bin/pytest"
    )
    launcher.chmod(0o755)
    before = project.state()
    evidence = prove(project, *start, "--junitxml=r.xml", exits=0, options=["--report", "r.xml"])
    assert evidence["flipped"] == ["tests.test_sums::test_add"] and evidence["red"]["tests"]["failed"] == 1
    assert evidence["dependencies"]["copied"] == [".venv"]
    assert [test["path"] for test in evidence["changed_tests"]] == ["tests/test_new.py"]
    assert "`tests.test_sums::test_add` assert -1 == 3" in log(project, "evidence.md")
    assert project.state() == before and not (project.root / ".gate").exists()


def test_a_real_fix_with_vitest_and_a_workspace_link(project):
    toolchain("vitest")
    test = (
        "import {test, expect} from 'vitest'; import {add} from 'sums'; test('adds', () => expect(add(1, 2)).toBe(3))"
    )
    package = {
        "pkg/package.json": '{"name": "sums", "type": "module", "main": "index.js"}',
        "pkg/index.js": "export const add = (a, b) => a - b",
    }
    project.start({".gitignore": "node_modules\n", "package.json": '{"type": "module"}', "a.test.js": test} | package)
    project.edit("pkg/index.js", "a - b", "a + b").commit()
    shutil.copytree(
        ROOT / ".toolchains/node_modules", project.root / "node_modules", symlinks=True, copy_function=link_or_copy
    )
    (project.root / "node_modules/sums").symlink_to(project.root / "pkg")
    command = ["node_modules/.bin/vitest", "run", "--reporter=json", "--outputFile=r.json"]
    assert prove(project, *command, exits=0, options=["--vitest-report", "r.json"])["flipped"] == ["a.test.js::adds"]


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def test_an_environment_outside_is_shared_and_still_reaches_each_side(project):
    project.start({"src/lib/__init__.py": "OK = 0"}).commit({"src/lib/__init__.py": "OK = 1"})
    project.venv(editable_dot_pth=f"{project.root}/src\n")
    outside = (project.root / ".venv").rename(project.home / "env")
    evidence = prove(project, outside / "bin/python", "-I", "-c", "import lib; exit(not lib.OK)", exits=0)
    assert str(outside) in evidence["dependencies"]["shared"]


def test_an_environment_that_cannot_be_redirected_is_inconclusive(project):
    project.start({"src/lib.py": "OK = 0", "want": "2"}).commit({"want": "1"})
    project.write({"src/lib.py": "OK = 1"}).venv(editable_dot_pth=f"{project.root}/src\n")
    outside = (project.root / ".venv").rename(project.home / "env")
    script = f"{outside}/bin/python -I -B -c \"import lib; exit(lib.OK != int(open('want').read()))\""
    assert "imports the caller's code" in prove(project, "sh", "-c", script, exits=3)["reasons"][0]


@pytest.mark.parametrize("installed", ["node_modules/l", "node_modules/.pnpm/l@file+lib/node_modules/l"])
def test_an_installed_copy_of_the_projects_own_package_is_each_sides(project, installed):
    files = {"package.json": '{"dependencies": {"l": "file:lib"}}', "lib/package.json": '{"name": "l"}', "lib/v": "red"}
    project.start(files | {".gitignore": "node_modules"}).commit({"lib/v": "green"})
    prove(project.write({f"{installed}/v": "the caller's"}), "grep", "green", f"{installed}/v", exits=0)


def test_a_clone_owns_its_objects_and_has_no_remote_or_hook(fixed):
    origin = fixed.root.rename(fixed.home / "origin")
    subprocess.run(["git", "clone", "-q", "--shared", origin, fixed.root], check=True, env=fixed.env)
    fixed.git("branch", "main", "origin/main")
    script = "git fsck --no-dangling && git remote; git status --short; find .git -links +1 -type f -o -name alternates -o -name hooks; test -e green"
    prove(fixed, "sh", "-c", script, exits=0)
    assert log(fixed, "green.stdout.log") == ""


def test_a_shallow_caller_with_a_commit_fetched_by_id(fixed):
    origin, red = fixed.root.rename(fixed.home / "origin"), fixed.base
    subprocess.run(["git", "clone", "-q", "--depth=1", f"file://{origin}", fixed.root], check=True, env=fixed.env)
    assert "--unshallow" in fixed.gate("prove", "--red", red, "--green", "HEAD", "--", "true").exits(2).err
    fixed.git("fetch", "-q", "--depth=1", "origin", red)
    prove(fixed, "sh", "-c", "git log --oneline || exit 0; test -e green", exits=0, options=["--red", red])


def test_submodules_are_at_their_own_commits(project):
    project.start({"ok": "0"}).commit({"ok": "1"})
    inner = project.root.rename(project.home / "inner")
    project.root.mkdir()
    project.start({"a": ""}).git("submodule", "add", "-q", "-b", "main", inner, "sub")
    project.git("branch", "-f", "main", project.commit())
    project.git("-C", "sub", "checkout", "-q", "work")
    project.commit()
    prove(project, "grep", "-q", "1", "sub/ok", exits=0)
    project.git("submodule", "deinit", "-q", "sub")
    prove(project, "grep", "-q", "1", "sub/ok", exits=0)
    shutil.rmtree(project.root / ".git/modules")
    assert "submodule sub" in prove(project, "grep", "-q", "1", "sub/ok", exits=3)["reasons"][0]


@pytest.mark.parametrize(
    ("target", "message"),
    [("/etc", "escapes"), ("../../home", "escapes"), ("nowhere", "cannot be read"), ("link", "cannot be read")],
)
def test_a_link_that_escapes_or_leads_nowhere_stops_the_run(fixed, target, message):
    (fixed.write({"node_modules/a": ""}).root / "node_modules/link").symlink_to(target)
    evidence = prove(fixed, "sh", "-c", 'echo ran > "$NOTES"; test -e green', exits=3)
    assert f"node_modules/link {message}" in evidence["reasons"][0] and not fixed.notes()


@pytest.mark.parametrize(
    ("action", "part"),
    [
        ("git branch other", "refs"),
        ("git config a.b c", "configuration"),
        ("git rm -q --cached a.txt", "index"),
        ("git symbolic-ref HEAD refs/heads/main", "head"),
        ("touch made.tmp", "files"),
        ("chmod +x a.txt", "files"),
        ("git status; touch a.txt; mkdir -p __pycache__; touch __pycache__/a.pyc", None),
    ],
)
def test_the_callers_fingerprint(fixed, action, part):
    caller = prove(fixed, "sh", "-c", f'(cd "$0"; {action}); test -e green', fixed.root, exits=3 if part else 0)[
        "caller"
    ]
    assert caller["before"][part] != caller["after"][part] if part else caller["matched"]


def test_stragglers_are_ended_and_recorded(fixed):
    daemon = f"'{sys.executable}' -c 'import os, signal, time; os.setsid(); signal.signal(15, signal.SIG_IGN); time.sleep(99)'"
    evidence = prove(
        fixed,
        "sh",
        "-c",
        f'sleep 99 & echo $! >> "$NOTES"; {daemon} & echo $! >> "$NOTES"; sleep 0.3; test -e green',
        exits=0,
    )
    assert evidence["red"]["stragglers"]
    assert not any(map(alive, fixed.notes()[:: 1 if sys.platform == "linux" else 2]))


def test_every_repeat_must_agree_and_starts_afresh(fixed):
    script = 'mkdir once || exit 0; echo x >> "$NOTES"; test -e green || test $(wc -l < "$NOTES") = $0'
    assert len(prove(fixed, "sh", "-c", script, "0", exits=0, options=["--repeat", "2"])["red"]["repeats"]) == 1
    assert prove(fixed, "sh", "-c", script, "7", exits=3, options=["--repeat", "2"])["reasons"] == [
        "run 2: red exited 0, so the command does not fail there"
    ]


FAILS, PASSES = '<testcase name="a"><failure/></testcase>', '<testcase name="a"/>'
UNLOADED = '<testcase classname="" name="m"><error message="collection failure"/></testcase>'


@pytest.mark.parametrize(
    ("red", "green", "options", "message"),
    [
        (f'tests="1">{FAILS}', f'tests="1">{PASSES}', [], None),
        (f'tests="5">{FAILS}', f">{PASSES}", [], "does not add up"),
        (f">{FAILS}", f">{FAILS}", [], "green exited 0, and its report shows a failure"),
        (f">{FAILS}", '><testcase name="a"><skipped/></testcase>', [], "no test fails on red"),
        (f">{FAILS}{PASSES}", f">{PASSES}", [], "no test fails on red"),
        (f">{UNLOADED}", f">{PASSES}", [], "only failed to load"),
        (f">{UNLOADED}", f">{PASSES}", ["--allow-load-error"], None),
        (f">{UNLOADED}", ">", ["--allow-load-error"], "no test fails on red"),
    ],
)
def test_reports_must_reconcile(project, red, green, options, message):
    project.start({"r": f"<testsuite {red}</testsuite>"}).commit({"r": f"<testsuite {green}</testsuite>", "green": ""})
    reasons = prove(
        project,
        "sh",
        "-c",
        "cp r r.xml; test -e green",
        exits=3 if message else 0,
        options=["--report", "r.xml", *options],
    )["reasons"]
    assert not message or message in reasons[0]
    assert "exists before" in prove(project, *GREEN, exits=3, options=["--report", "r"])["reasons"][0]


def test_a_script_that_red_lacks_is_no_failure(project):
    project.start({"a": ""}).commit({"run.sh": ""})
    assert "127" in prove(project, "sh", "-c", "test -e run.sh || ./run.sh", exits=3)["reasons"][0]


@pytest.mark.parametrize("seed", range(6))
def test_any_altered_byte_is_found(fixed, seed):
    prove(fixed, "sh", "-c", "echo out; echo err >&2; test -e green", exits=0)
    moved, rng = (fixed.home / "out").rename(fixed.home / "moved"), random.Random(seed)
    fixed.gate("verify", moved).exits(0)
    file = moved / "evidence.json" if seed < 2 else rng.choice(sorted(moved.iterdir()))
    content = bytearray(file.read_bytes())
    content[rng.choice([at for at, byte in enumerate(content) if chr(byte).isalpha()])] ^= 1
    file.write_bytes(content)
    assert fixed.ask("verify", moved, exits=1)["alterations"]


def test_a_forged_status_is_worked_out_again(fixed):
    evidence = prove(fixed, "true", exits=3) | {"status": "captured", "reasons": []}
    del evidence["sha256"]
    seal = hashlib.sha256(json.dumps(evidence, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    (fixed.home / "out/evidence.json").write_text(json.dumps(evidence | {"sha256": seal}))
    assert "red exited 0" in fixed.gate("verify", fixed.home / "out").exits(1).out


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("stage", ["making the clones", "gate: red", "gate: green"])
def test_a_signal_at_any_stage_leaves_nothing(fixed, stage, number):
    fixed.write({f"node_modules/d{n % 20}/f{n}": "" for n in range(400)})
    script = """trap 'echo int >> "$NOTES.signal"; exit 1' INT; sleep 99 & echo $! >> "$NOTES"; test -e green || test "$0" = "gate: red" || exit 1; wait"""
    argv = [sys.executable, "-m", "gate", "prove", "--red", "main", "--green", "work", "--", "sh", "-c", script, stage]
    how = {"cwd": fixed.root, "env": fixed.env, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **how) as gate:
        next(line for line in gate.stderr if stage in line)
        running = ["gate: red", "gate: green"].index(stage) + 1 if stage.startswith("gate:") else 0
        while len(fixed.notes()) < running:
            time.sleep(0.02)
        gate.send_signal(number)
        assert gate.wait(30) == 128 + number
    assert not list(fixed.temp.iterdir()) and not any(map(alive, fixed.notes()))
    assert not running or (fixed.home / "notes.signal").exists() == (number == signal.SIGINT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", ".."], "not an empty"),
        (["--out", ".git/x"], "inside"),
        (["--report", "../r"], "--report"),
        (["--report", "/r"], "--report"),
        (["--red", "--help"], "--help is not a commit"),
    ],
)
def test_bad_input(fixed, options, message):
    assert message in fixed.gate("prove", "--red", "main", "--green", "work", *options, "--", "true").exits(2).err


def test_a_killed_capture_is_never_taken_for_a_whole_one(fixed):
    out = fixed.home / "out"
    arguments = ["prove", "--red", "main", "--green", "work", "--out", str(out), "--"]
    script = 'test -e green || exit 1; echo $$ >> "$NOTES"; exec sleep 99'
    argv = [sys.executable, "-m", "gate", *arguments, "sh", "-c", script]
    with subprocess.Popen(argv, cwd=fixed.root, env=fixed.env, stderr=subprocess.DEVNULL) as gate:
        while not fixed.notes() and gate.poll() is None:
            time.sleep(0.02)
        gate.kill()
    assert (out / "red.command.json").exists()
    assert "did not finish" in fixed.gate("verify", out).exits(1).out
    assert "not an empty folder" in fixed.gate(*arguments, *GREEN).exits(2).err

    (out / "red.command.json").unlink()  # as if it had been killed during the first run
    assert "did not finish" in fixed.gate("verify", out).exits(1).out
