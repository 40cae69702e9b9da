"""Whether a command line that someone ran does the job of a planned one, and for which files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Command, Share
from gate.model.results import file_of


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...]  # the program, and the options that bear on its result
    operands: frozenset[str]  # files and folders, from the root


def read(words: Sequence[str], folder: str, snapshot: Snapshot, neutral: str | None, takes_files: bool) -> Invocation:
    line = " ".join(re.sub(r"\s", "\0", word) or "\0" for word in words)
    kept = (re.sub(rf"(?<= )(?:{neutral})(?= |$)", "", line) if neutral else line).split()
    options, operands = kept[:1], set()
    for before, word in pairwise(kept):
        path = paths.join(folder, file_of(word).replace("\0", " "))
        is_value = before.startswith("-") and "=" not in before
        if (
            takes_files
            and not (is_value or word.startswith("-"))
            and (path in snapshot or path in snapshot.all_folders)
        ):
            operands.add(path + word[len(file_of(word)) :])
        else:
            options.append(word)
    return Invocation(tuple(options), frozenset(operands))


def covered(command: Command, planned: Invocation, ran: Invocation) -> Share:
    """A narrower run never stands for a wider one."""
    needs = command.needs
    if planned.words != ran.words:
        return Share()
    if planned.operands == ran.operands:
        return needs
    if not ran.operands:
        return Share(needs.files)  # a runner's own default; the results must show that it reached them
    files = frozenset(file for file in needs.files if any(paths.within(file, operand) for operand in ran.operands))
    in_folders = bool(files) and files == needs.files and files.isdisjoint(ran.operands)
    return Share(files, rest=needs.rest and in_folders)
