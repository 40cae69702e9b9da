"""gate is killed, or cannot write its files."""

import os
import shlex
import subprocess
import sys
import time

import psutil
import pytest
from harness import HARMLESS, alive

GATE = shlex.join([sys.executable, "-P", "-m", "gate"])
STUBBORN = """
    import os, signal, subprocess, sys, time

    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
    subprocess.Popen(sleep, start_new_session=True, env={})
    daemon = f"import subprocess; print(subprocess.Popen({sleep}, start_new_session=True, stdout=-3).pid)"
    pid = subprocess.check_output([sys.executable, "-c", daemon], text=True)
    with open(os.environ["NOTES"], "w") as notes:
        notes.write(pid)
    time.sleep(300)
"""
WRITES_A_MEGABYTE = """
    from lib.sums import add

    def test_large(tmp_path):
        try:
            (tmp_path / "large").write_bytes(bytes(add(1 << 20, 0)))
        finally:
            (tmp_path / "large").unlink()
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_gate_leaves_no_process_and_the_next_removes_its_clone(project):
    project.start({"gate.yaml": "commands: {t: {kind: test, run: python it.py}}"}).commit({"it.py": STUBBORN})
    (project.temp / "gate-tmp-notes").mkdir(mode=0o700)
    (project.temp / "gate-tmp-notes/mine").touch()
    gate = subprocess.Popen(shlex.split(f"{GATE} check --head HEAD"), cwd=project.root, env=project.env)
    try:
        wait_until(project.notes)
        family = [*project.notes(), *(str(child.pid) for child in psutil.Process(gate.pid).children(recursive=True))]
        assert sum(map(alive, family)) >= 3
        project.gate("plan").exits(0)
        assert len(list(project.temp.rglob("it.py"))) == 1
    finally:
        gate.kill()
        gate.wait()
    wait_until(lambda: not any(map(alive, family)))
    project.gate("plan").exits(0)
    assert [folder.name for folder in project.temp.glob("gate-*")] == ["gate-tmp-notes"]


@pytest.mark.parametrize("blocks", [0, 2, 600])
def test_a_file_size_limit_is_named_and_gives_no_verdict(project, blocks):
    """At the largest limit only the test's own file is too large, on both sides, which looks like an old failure."""
    project.library({"tests/test_large.py": WRITES_A_MEGABYTE}).edit(*HARMLESS)
    assert "file-size limit" in project.run("sh", "-c", f"ulimit -f {blocks}; {GATE} check").exits(2).err


@pytest.mark.parametrize("size", ["8k", "900k"])
def test_a_full_disk_is_named_and_gives_no_verdict(project, size):
    project.library({"tests/test_large.py": WRITES_A_MEGABYTE}).edit(*HARMLESS)
    mount = f'mount -t tmpfs -o size={size} none "$TMPDIR"'
    if sys.platform != "linux" or project.run("unshare", "-Urm", "sh", "-c", mount).code:
        pytest.skip("needs a mount namespace of its own")
    assert "no space is left" in project.run("unshare", "-Urm", "sh", "-c", f"{mount} && {GATE} check").exits(2).err


def test_a_test_that_only_simulates_a_shortage_still_regresses(project):
    project.library().edit("lib/sums.py", "return a + b", "raise OSError(27, 'File too large')")
    project.check(exits=1)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_no_verdict(project):
    project.library()
    assert "No space left" in project.run("sh", "-c", f"{GATE} check > /dev/full").exits(2).err
    project.run("sh", "-c", f"{GATE} check > /dev/full 2>&1").exits(2)
