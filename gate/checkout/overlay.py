"""A thin virtual environment for a clone, over the project's own.

It has the same packages, but its interpreter redirects imports to the clone even under `python -I` or with an emptied
environment, and whatever a command installs in it leaves the user's environment alone.
"""

import os
import re
import shutil
from pathlib import Path

from gate import bundle

_LARGEST_SCRIPT = 1 << 16
_LONGEST_SHEBANG = 127


def home_of(python: Path) -> Path | None:
    """The virtual environment that an interpreter belongs to."""
    home = python.parent.parent
    return home if (home / "pyvenv.cfg").is_file() else None


def make(real: Path, overlay: Path, settings: Path) -> None:
    (overlay / "bin").mkdir(parents=True)
    for entry in real.iterdir():
        if entry.is_file():
            shutil.copyfile(entry, overlay / entry.name)  # with a new time, so that make finds its stamp files fresh
        elif entry.name not in ("bin", "lib", "lib64"):
            (overlay / entry.name).symlink_to(entry)
    (overlay / ".gitignore").write_text("*\n")
    (overlay / "lib64").symlink_to("lib")
    for program in (real / "bin").iterdir():
        if not rewrite(program, overlay / "bin" / program.name, real, overlay):
            (overlay / "bin" / program.name).symlink_to(program)
    sites = sorted({site.resolve() for site in real.glob("lib*/*/site-packages")})
    for version in {site.parent.name for site in sites}:
        folder = overlay / "lib" / version / "site-packages"
        folder.mkdir(parents=True)
        steps = [f"site.addsitedir({str(site)!a})" for site in sites if site.parent.name == version]
        steps += [f"sys.path.append({str(bundle.INJECT)!a})", "import _gate_side", "sys.path.pop()"]
        (folder / "_gate.pth").write_text(
            f"import site, sys; {'; '.join(steps)}; _gate_side.activate({str(settings)!a})\n"
        )


def rewrite(program: Path, target: Path, old: Path, new: Path) -> bool:
    """Write a script with `new` for `old`, in a new file. False if it is no script."""
    if program.is_symlink() or not program.is_file() or (status := program.stat()).st_size > _LARGEST_SCRIPT:
        return False
    content = program.read_bytes()
    if b"\0" in content:
        return False
    home = os.fsencode(new)
    content = re.sub(re.escape(os.fsencode(old)) + rb"(?![\w.-])", lambda _: home, content)
    first, _, rest = content.partition(b"\n")
    if first.startswith(b"#!" + home) and (b" " in home or len(first) > _LONGEST_SHEBANG):
        content = b"#!/bin/sh\n'''exec' \"" + first[2:].strip() + b'" "$0" "$@"\n' + b"' '''\n" + rest
    target.unlink(missing_ok=True)
    target.write_bytes(content)
    target.chmod(status.st_mode)
    return True
