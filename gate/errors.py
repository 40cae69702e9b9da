"""The two ways in which gate stops early on purpose."""


class GateError(Exception):
    """Bad usage, configuration or input: what happened, and what to do about it."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(f"{problem}\n{remedy}" if remedy else problem)
        self.problem = problem
        self.remedy = remedy


class Interrupted(BaseException):
    """A signal asked gate to stop. Not an Exception, so that nothing swallows it on the way out."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal
