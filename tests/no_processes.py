"""A pytest plugin that keeps `make test-fast` fast: only a test marked `slow` may start a process.

A test that uses the `project` fixture gets the mark by itself. Any other needs `@pytest.mark.slow`.
"""

import sys

import pytest

_PROCESS_EVENTS = frozenset(["os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"])
_MESSAGE = "A fast test started a process ({}). Test on plain data, or add @pytest.mark.slow."


class _Guard:
    """Python's audit hook sees every attempt, whichever library or thread makes it."""

    def __init__(self):
        self.is_active = False
        self.refused = []

    def __call__(self, event, arguments):
        if self.is_active and event in _PROCESS_EVENTS:
            self.refused.append(event)
            pytest.fail(_MESSAGE.format(event))


_guard = _Guard()
sys.addaudithook(_guard)


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: may start processes, such as git or a runner; not in `make test-fast`")


@pytest.hookimpl(tryfirst=True)  # before -m selects by the mark
def pytest_collection_modifyitems(items):
    for item in items:
        if "project" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def _guarded(item):
    _guard.is_active, _guard.refused = item.get_closest_marker("slow") is None, []
    try:
        result = yield
    finally:
        _guard.is_active = False
    if _guard.refused:  # the refusal was caught, or was raised in another thread
        pytest.fail(_MESSAGE.format(_guard.refused[0]))
    return result


pytest_runtest_setup = pytest_runtest_call = pytest_runtest_teardown = _guarded
