"""What the engine may know about the sides that commands run on."""

from enum import Enum, auto


class BaseDependencies(Enum):
    """Which installed packages the base runs with."""

    SHARED = auto()  # the user's, which are the head's
    OWN = auto()  # its own, from baseline.setup or from a tool that fetches them by itself
    ON_REQUEST = auto()  # the user's at first, but a recipe can install those of its lockfile
