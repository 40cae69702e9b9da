"""gate's exit statuses."""

PASS = 0
BLOCK = 1
BAD_INPUT = 2
INCONCLUSIVE = 3
BUG = 70
COMMAND_NOT_FOUND = 127


def of_signal(number: int) -> int:
    """The status that a shell gives a process that this signal ended."""
    return 128 + number
