"""What the user made of a response, going by what they did next."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from gate.model.agent_settings import Redo
from gate.model.quality import Feedback

_SKETCH_BYTES = 128
_MOST_WORDS = 2000
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|\w+")  # in scripts without spaces, each character
Edits = Mapping[str, Sequence[str | None]]  # each file's blob before and after a response


def sketch(prompt: str, salt: str, rules: Redo) -> str:
    """A MinHash of its words, one byte a function. It can estimate an overlap, and cannot be read back."""
    words = list(dict.fromkeys(_WORD.findall(prompt.casefold())))[:_MOST_WORDS]
    if len(words) < max(rules.min_words, 1):
        return ""
    hashes = [hashlib.shake_128(f"{salt}\0{word}".encode(errors="replace")).digest(4 * _SKETCH_BYTES) for word in words]
    # Each run of four bytes is one hash function. The sketch keeps the last byte of its smallest value.
    smallest = (min(digest[start : start + 4] for digest in hashes) for start in range(0, 4 * _SKETCH_BYTES, 4))
    return bytes(value[-1] for value in smallest).hex()


def of_prompt(prompt: str, sketched: str, earlier: str, rules: Redo) -> Feedback:
    """Whether the next prompt asks again. `sketched` is its sketch, and `earlier` that of the prompt before it."""
    same = sum(a == b for a, b in zip(bytes.fromhex(sketched), bytes.fromhex(earlier), strict=False))
    is_similar = bool(sketched and earlier) and same / _SKETCH_BYTES >= rules.similarity
    corrects = any(re.search(pattern, prompt[:2000], re.IGNORECASE) for pattern in rules.corrections.values())
    return Feedback.REDO if is_similar or corrects else Feedback.ACCEPT


def of_files(edits: Edits, now: Mapping[str, str]) -> Feedback | None:
    """Whether the user has since undone or edited a response's files. `now` is each file's present blob."""
    if edits and all(now.get(path) == before for path, (before, _) in edits.items()):
        created = {after for before, after in edits.values() if before is None}
        return Feedback.REVERT if created.isdisjoint(now.values()) else Feedback.EDIT  # else it was only renamed
    return Feedback.EDIT if any(now.get(path) != after for path, (_, after) in edits.items()) else None
