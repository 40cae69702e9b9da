#!/usr/bin/env python3
"""The budgets of the quality store, on generated responses. Exits 1 if one is missed."""

import random
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from gate.config import load
from gate.ledger.cache import Cache
from gate.model.quality import Feedback, Response, Signals
from gate.quality import queries, store
from gate.quality.strings import hashed

RULES = load.load({"gate.yaml": b"quality: {retention_days: 400}"}.get, "gate.yaml", Cache(None)).config.quality
MODELS = ("large-model-2026-09", "small-model-2026-06", "open-weights-70b")


def generated(count: int, days: float, rng: random.Random) -> Iterator[Response]:
    """With ids as long as the agents' own, in sessions of 20."""
    start = store.now() - int(days * store.DAY_MILLISECONDS)
    for number in range(count):
        if number % 20 == 0:
            session, model = str(uuid.UUID(int=rng.getrandbits(128))), rng.choice(MODELS)
        errors = {"error": rng.choice([0] * 8 + [1, 3]), "warning": rng.randrange(3)}
        yield Response(
            *(str(uuid.UUID(int=rng.getrandbits(128))), session, model, "provider"),
            timestamp=start + int(number * days * store.DAY_MILLISECONDS / count),
            prompt_hash=hashed(f"p{number}"),
            response_hash=hashed(f"r{number}"),
            tokens_input=rng.randrange(10**6),
            tokens_output=rng.randrange(10**4),
            cost=rng.random(),
            signals=Signals(rng.random() < 0.02, rng.randrange(20), rng.randrange(2), 0, {"warning": 1}, errors),
            feedback=rng.choices([None, *Feedback], (1, 14, 3, 1, 1))[0],
        )


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def measure(folder: Path, count: int, days: float) -> tuple[float, float, float]:
    """Milliseconds to open, score, store and close; milliseconds for the summary; and megabytes."""
    path, rng = folder / f"{count}.db", random.Random(count)
    with store.opened(path, RULES) as opened:
        opened.record(generated(count, days, rng))
        summary = statistics.median(milliseconds(lambda: queries.summary(opened, 30)) for _ in range(5))
    size = path.stat().st_size / 1e6

    def record() -> None:
        with store.opened(path, RULES) as opened:
            opened.record(generated(1, 0, rng))

    return statistics.median(milliseconds(record) for _ in range(200)), summary, size


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        found = {
            count: measure(Path(scratch), count, days) for count, days in ((10_000, 29), (100_000, 29), (73_000, 365))
        }
    for count, (one, summary, size) in found.items():
        print(f"{count:>7} responses: one more {one:.1f} ms, summary {summary:.0f} ms, {size:.1f} MB")
    growth = found[100_000][1] / found[10_000][1]
    print(f"ten times the responses make the summary {growth:.1f} times as slow")
    return (
        max(one[0] for one in found.values()) < 5 and found[10_000][1] < 200 and growth <= 10 and found[73_000][2] < 50
    )


if __name__ == "__main__":
    sys.exit(not main())
