"""Finding the repository, and running git in it regardless of personal settings."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate import process
from gate.errors import GateError

# What `git rev-parse --local-env-vars` lists, and what would change a diff or a path's meaning.
_LOCAL_VARIABLES = frozenset(
    "GIT_" + name
    for name in (
        *("DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "NAMESPACE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "GRAFT_FILE", "SHALLOW_FILE"),
        *("CONFIG", "NO_REPLACE_OBJECTS", "REPLACE_REF_BASE", "INTERNAL_SUPER_PREFIX", "DIFF_OPTS", "EXTERNAL_DIFF"),
        *("GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS", "LITERAL_PATHSPECS"),
    )
)
_SETTINGS = (
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.looseCompression=0",
    "gc.auto=0",
    "hook.post-index-change.enabled=false",
    "hook.reference-transaction.enabled=false",
    "log.showSignature=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
)


class NoRepository(GateError):
    pass


def without_git_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _LOCAL_VARIABLES}


def entries(out: bytes) -> list[str]:
    """The fields of git's -z output."""
    return os.fsdecode(out).split("\0")[:-1]


@dataclass(frozen=True)
class Repository:
    root: Path
    git_dir: Path
    common_dir: Path
    index: Path
    stores: tuple[Path, ...]  # object folders; git writes to the first
    object_format: str = "sha1"
    env: Mapping[str, str] = field(default_factory=dict)
    known: dict[str, str] = field(default_factory=dict, compare=False)  # names that have been resolved

    def attempt(self, *args: str, stdin: bytes = b"", index: Path | None = None) -> process.Captured:
        env = {
            **self.env,
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(index or self.index),
            "GIT_OBJECT_DIRECTORY": str(self.stores[0]),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(_quoted(store) for store in self.stores[1:]),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
        }
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        return process.capture(["git", "--no-pager", *settings, *args], self.root, env, stdin)

    def run(self, *args: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, index=index)
        if done.code:
            verb = next(word for word in args if not word.startswith("-") and "=" not in word)
            raise GateError(f"git {verb} failed in {self.root}:\n{done.err}", "Mend what git reports, then try again.")
        return done.out

    def text(self, *args: str, index: Path | None = None) -> str:
        return os.fsdecode(self.run(*args, index=index)).removesuffix("\n")

    def resolve(self, name: str) -> str | None:
        """The commit that `name` stands for, if this clone has it."""
        if name not in self.known and "\n" not in name:
            asked = os.fsencode(f"{name}^{{commit}}\n{name}^{{tree}}\n")
            found = (
                self.run("cat-file", "--batch-check=%(objectname)", stdin=asked).decode(errors="replace").split("\n")
            )
            if " " not in found[0] + found[1]:  # else "missing" or "ambiguous"
                self.known.update({name: found[0], found[0]: found[0], found[0] + "^{tree}": found[1]})
        return self.known.get(name)

    def tree_of(self, sha: str) -> str:
        return self.known.get(sha + "^{tree}") or self.text("rev-parse", sha + "^{tree}")

    def is_dirty(self) -> bool:
        return bool(self.run("status", "--porcelain", "--ignore-submodules=none", "-uall"))

    def tracks(self, folder: str) -> bool:
        with suppress(OSError):  # a plain index lists whole paths, so a search of it can spare a process
            index = self.index.read_bytes().lower()
            if (
                index[4:8] in (b"\0\0\0\2", b"\0\0\0\3")
                and folder.encode() not in index
                and not any(self.git_dir.glob("sharedindex.*"))
            ):
                return False
        return bool(self.run("ls-files", "--", f":(icase){folder}"))

    def read_commit(self, sha: str) -> tuple[list[str], bytes]:
        """Its parents, even where a shallow clone hides them, and its message."""
        header, _, message = self.run("cat-file", "commit", sha).partition(b"\n\n")
        return [line[7:].decode() for line in header.splitlines() if line.startswith(b"parent ")], message

    def read_blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        wanted = list(dict.fromkeys(ids))
        out = self.run("cat-file", "--batch", stdin="".join(blob + "\n" for blob in wanted).encode()) if wanted else b""
        blobs, at = {}, 0
        for blob in wanted:
            end = out.index(b"\n", at)
            size = out[at:end].rpartition(b" ")[2]
            if not size.isdigit():
                raise GateError(f"git has no object {blob}", "Run `git fsck`, or fetch the repository again.")
            blobs[blob] = out[end + 1 : end + 1 + int(size)]
            at = end + int(size) + 2
        return blobs

    def writing_to(self, store: Path) -> "Repository":
        """This repository, with new objects kept out of it."""
        store.mkdir(parents=True, exist_ok=True)
        return replace(self, stores=(store, *self.stores))

    def submodule(self, path: str) -> "Repository | None":
        folder = self.root / path
        return find(folder, self.env) if (folder / ".git").exists() else None

    @property
    def shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()


def find(folder: Path, env: Mapping[str, str]) -> Repository:
    """The repository around `folder`. This is the one place that reads the caller's GIT_* variables."""
    clean = without_git_variables(env)
    located = _locate(folder, env)
    if "GIT_DIR" in env and "GIT_WORK_TREE" not in env:
        # In a hook, git would take any folder for the top of the working tree.
        unaided = _ask(folder, clean)
        if unaided.code == 0 and (found := _fields(unaided.out))[1] == located[1]:
            located = found
    root, git_dir, common, object_format = located
    common_dir = (folder / common).resolve()
    top = Path(root)
    stores = [top / env.get("GIT_OBJECT_DIRECTORY", common_dir / "objects")]
    stores += [top / store for store in env.get("GIT_ALTERNATE_OBJECT_DIRECTORIES", "").split(":") if store]
    index = top / (env.get("GIT_INDEX_FILE") or Path(git_dir, "index"))
    return Repository(top, Path(git_dir), common_dir, index, tuple(stores), object_format, clean)


def _locate(folder: Path, env: Mapping[str, str]) -> list[str]:
    done = _ask(folder, env)
    if done.code:
        raise (NoRepository if "not a git repository" in done.err else GateError)(
            f"{folder} is not in a git working tree ({done.err.removeprefix('fatal: ')})",
            "Run gate inside the repository, or name it with -C DIR.",
        )
    return _fields(done.out)


def _ask(folder: Path, env: Mapping[str, str]) -> process.Captured:
    questions = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format"]
    return process.capture(["git", "rev-parse", *questions], folder, {**env, "LC_ALL": "C"})


def _fields(out: bytes) -> list[str]:
    fields = os.fsdecode(out).split("\n")[:-1]
    if len(fields) != 4:
        raise GateError("the repository's own path contains a line break", "Move it to a folder without one.")
    return fields


def _quoted(store: Path) -> str:
    return '"' + str(store).replace("\\", "\\\\").replace('"', '\\"') + '"'
