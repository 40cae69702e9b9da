#!/usr/bin/env python3
"""Install a wheel, an sdist and a git URL with pip, pipx and `uv tool`, and run the demo with each.

Give it the interpreters to try. It also commits through the real pre-commit. It judges HEAD, and needs a package index.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import ENV, committed

ROOT = Path(__file__).resolve().parents[1]
IDENTITY = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]


def run(*argv: object, cwd: Path, **env: object) -> subprocess.CompletedProcess[str]:
    stated = ENV | {name: str(value) for name, value in env.items()}
    return subprocess.run(list(map(str, argv)), cwd=cwd, env=stated, capture_output=True, text=True)


def must(*argv: object, cwd: Path, **env: object) -> None:
    if (done := run(*argv, cwd=cwd, **env)).returncode:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{done.stdout}{done.stderr}")


def install(installer: str, python: str, source: object, home: Path, tools: Path) -> None:
    """So that home/bin has gate, and nothing else."""
    (home / "bin").mkdir(parents=True)
    if installer == "pip":
        must(python, "-m", "venv", "env", cwd=home)
        must(home / "env/bin/pip", "install", source, cwd=home)
        (home / "bin/gate").symlink_to(home / "env/bin/gate")
    elif installer == "pipx":
        places = {"PIPX_HOME": tools / "pipx-home", "PIPX_BIN_DIR": home / "bin", "PIPX_MAN_DIR": home / "man"}
        shutil.rmtree(tools / "pipx-home/venvs", ignore_errors=True)
        must(tools / "bin/pipx", "install", "--python", python, source, cwd=home, **places)
    else:
        places = {"UV_TOOL_DIR": home / "env", "UV_TOOL_BIN_DIR": home / "bin"}
        must("uv", "tool", "install", "--python", python, source, cwd=home, **places)


def through_pre_commit(scratch: Path, tools: Path) -> bool:
    shop = Path(shutil.copytree(ROOT / "examples/demo", scratch / "shop"))
    head = run("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    settings = f"repos:\n  - {{repo: '{ROOT}', rev: '{head}', hooks: [{{id: gate}}]}}\n"
    committed(shop, {".pre-commit-config.yaml": settings, ".gitignore": "__pycache__/\n"})
    must(tools / "bin/pre-commit", "install", cwd=shop, PRE_COMMIT_HOME=scratch / "hooks")
    said = []
    for old, new in (("total * 1.2", "1.2 * total"), ("total >=", "total >")):
        (shop / "shop/prices.py").write_text((shop / "shop/prices.py").read_text().replace(old, new))
        said.append(run("git", *IDENTITY, "commit", "-am", new, cwd=shop, PRE_COMMIT_HOME=scratch / "hooks"))
    return [one.returncode for one in said] == [0, 1] and "BLOCK" in said[1].stderr


def main(pythons: list[str]) -> bool:
    results = []
    with tempfile.TemporaryDirectory() as name:
        scratch, tools = Path(name), Path(name, "tools")
        must(sys.executable, "-m", "venv", tools, cwd=scratch)
        must(tools / "bin/pip", "install", "build", "pipx", "pre-commit", cwd=scratch)
        must("git", "clone", ROOT, "source", cwd=scratch)
        must(tools / "bin/python", "-m", "build", "--outdir", "dist", "source", cwd=scratch)
        sources = {kind: next(scratch.glob(f"dist/*.{end}")) for kind, end in (("wheel", "whl"), ("sdist", "tar.gz"))}
        every = itertools.product(pythons, ("pip", "pipx", "uv"), (sources | {"git": f"git+{ROOT.as_uri()}"}).items())
        for number, (python, installer, (kind, source)) in enumerate(every):
            install(installer, python, source, home := scratch / str(number), tools)
            path = f"{home / 'bin'}{os.pathsep}{ENV['PATH']}"
            results.append(run("sh", ROOT / "examples/demo.sh", cwd=home, PATH=path).returncode == 0)
            print(f"{python} {installer} {kind}: {'works' if results[-1] else 'FAILS'}", flush=True)
            shutil.rmtree(home)
        results.append(through_pre_commit(scratch, tools))
        print(f"pre-commit: {'works' if results[-1] else 'FAILS'}")
    return all(results)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or [sys.executable]))
