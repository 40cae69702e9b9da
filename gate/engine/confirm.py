"""When a flip counts: the next attempt that it needs, or what its attempts amount to."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.model.config import Flakes
from gate.model.finding import Cell


@dataclass(frozen=True, order=True)
class Ask:
    """Ordered cheapest first."""

    batch: bool  # among the tests that it first failed with, or alone
    head: bool


@dataclass(frozen=True)
class Attempt:
    ask: Ask
    failed: bool | None  # None: the test did not run


def decide(attempts: Sequence[Attempt], policy: Flakes, new: bool = False) -> Cell | Ask:
    """The first attempt is the failure that raised the suspicion. A `new` test has no base to ask."""

    def seen(batch: bool, head: bool) -> list[bool | None]:
        return [attempt.failed for attempt in attempts if attempt.ask == Ask(batch, head)]

    head_alone, head_batch, base_alone = seen(False, True), seen(True, True), seen(False, False)
    guilty = Cell.NEW_FAILING if new else Cell.REGRESSED
    # Alone proves nothing if the test does not run that way, always passes that way, or needs company at the base.
    passes_alone = len(head_alone) >= max(policy.head_failures - 1, 1) and not any(head_alone)
    if base_alone == [True]:
        return Ask(batch=False, head=False)  # a flake, or does it always fail alone?
    needs_company = None in head_alone + base_alone or (bool(base_alone) and all(base_alone))
    batch = passes_alone or needs_company
    head = head_batch if batch else [*head_batch, *head_alone]
    base = seen(batch, False)
    if batch and None in head + base:
        return Cell.UNVERIFIED
    if base and all(base):
        return Cell.STILL_FAILING
    if any(base):
        return Cell.FLAKY

    if all(head):
        if not new and not base and len(head) > batch:
            return Ask(batch, head=False)
        if len(head) < policy.head_failures:
            return Ask(batch, head=True)
        return guilty if new or len(base) >= policy.base_passes else Ask(batch, head=False)
    if not batch and not any(head_alone):
        return Ask(batch=False, head=True)  # it has passed alone once; see whether it always does

    # Mixed at the head. The expensive batch is repeated only for a test that fails nowhere else.
    batch = needs_company or (batch and head_batch.count(True) > 1)
    head = [*head_batch, *(failed for failed in head_alone if failed is not None)]
    if len(head) < policy.extend_to:
        return Ask(batch, head=True)
    base = seen(batch, False)
    if new or head.count(True) < policy.race_failures or any(base):
        return Cell.FLAKY
    return guilty if len(base) >= policy.extend_to else Ask(batch, head=False)


def tally(attempts: Sequence[Attempt], head: bool) -> str:
    """One side's attempts, in words."""
    results = [attempt.failed for attempt in attempts if attempt.ask.head == head and attempt.failed is not None]
    failures = results.count(True)
    return f"failed {failures} of {len(results)}" if failures else f"passed {len(results)} of {len(results)}"
