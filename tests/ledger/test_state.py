"""The .gate folder."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness import BREAK, HARMLESS

from gate.ledger.cache import Cache


def test_a_shelf_keeps_its_newest_entries(tmp_path):
    with closing(Cache(tmp_path / "c.db")) as cache:
        cache.put("other", {"a": 0}, keep=1)
        for number in range(4):
            cache.put("shelf", {str(number): [number]}, keep=2)
        assert (cache.get_many("shelf", "0123"), cache.get("other", "a")) == ({"2": [2], "3": [3]}, 0)


def test_a_damaged_cache_is_rebuilt(project):
    project.library().edit(*HARMLESS).plan()
    (project.root / ".gate/cache.db").write_bytes(b"damaged" * 1000)
    assert project.plan().commands == project.plan().commands != ()
    assert (project.root / ".gate/cache.db").read_bytes().startswith(b"SQLite")


def test_a_newer_cache_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "c.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (tmp_path / "c.db").read_bytes()
    with closing(Cache(tmp_path / "c.db")) as cache:
        cache.put("shelf", {"a": 1}, keep=1)
    assert (tmp_path / "c.db").read_bytes() == before


def test_gate_works_where_it_cannot_keep_state(project):
    project.library().edit(*BREAK).write({".gate": "not a folder", ".git/info/exclude": ".gate\n"})
    assert project.check(exits=1)["runs"][0]["log"] is None
    assert ".gate" in project.call("base", "--pin").exits(2).err


def test_tracked_state_is_not_trusted(project):
    project.library().edit(*BREAK).commit()
    project.call("base", "--pin").exits(0)
    project.check(exits=0)
    project.git("add", "--force", ".gate/pins")
    project.check(exits=1)


def test_checks_can_share_a_repository(project):
    project.library().edit(*BREAK)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: project.gate("check").code, range(3))) == [1, 1, 1]
