"""How long a test may run before gate takes it for hung."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from gate.model.config import Runs
from gate.model.results import Case, containers_of

_SLOWEST_TESTS = 10
_SHARED_WORK_MARGIN = 2


@dataclass(frozen=True)
class Patience:
    """The limits of the head's first run, which come from the times that the tests took in earlier checks."""

    settings: Runs
    seconds: Mapping[str, float]
    edited: frozenset[str]  # the tests, files and folders whose earlier times say nothing

    def limit(self, test: str, load: float = 1.0) -> float | None:
        """`load` is the number of processes that want each core. None leaves the test to the whole run's limit."""
        factor = self.settings.hang_factor
        if not factor or test not in self.seconds or not self.edited.isdisjoint((test, *containers_of(test))):
            return None
        expected = max(factor * self.seconds[test], _SHARED_WORK_MARGIN * self._shared_work)
        return max(self.settings.hang_first, expected * max(load, 1.0))

    @cached_property
    def _shared_work(self) -> float:
        """A test that runs without the others may have to do the work that they did for it, such as filling a cache."""
        return sum(heapq.nlargest(_SLOWEST_TESTS, self.seconds.values()))


def confirming_limit(settings: Runs, hung: Case, at_the_base: Case) -> float:
    """The limit of a further attempt. It can be short if the first one has shown that the test is not merely slow."""
    floor = settings.hang_again if hung.seconds >= settings.hang_first else settings.hang_floor
    return max(floor, (settings.hang_factor or 0) * at_the_base.seconds)
