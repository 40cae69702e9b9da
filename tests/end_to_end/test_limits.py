"""Input past each stated limit is refused, with its name, inside a cap on memory and on processor time."""

import gzip
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)
ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))


def capped(project, *args):
    return project.run(
        "sh", "-c", 'ulimit -d 300000; ulimit -t 20; exec "$@"', "-", sys.executable, "-P", "-m", "gate", *args
    )


def sparse(file, size):
    with open(file, "wb") as opened:
        opened.truncate(size)


@pytest.mark.parametrize(
    ("text", "limit"),
    [(None, "1 MiB"), ("base: " + "[" * 100_000, "50 levels"), (ALIASES, "100,000 nodes")],
    ids=["size", "depth", "aliases"],
)
def test_a_configuration(project, text, limit):
    project.start({"gate.yaml": text or ""})
    if text is None:
        sparse(project.root / "gate.yaml", 1 << 31)
    assert limit in capped(project, "config", "validate").exits(2).err


@pytest.mark.parametrize(
    "command", [("flip", "big", "big"), ("review", "big"), ("quality", "record", "big")], ids=lambda words: words[0]
)
def test_a_report(project, command):
    sparse(project.start({".gitignore": "big\n"}).root / "big", (1 << 30) + 1)
    assert "1 GiB" in capped(project, *command).exits(2).err


def test_xml_entities(project):
    report = (
        f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><testsuite><testcase name="&e11;"/></testsuite>'
    )
    assert "entit" in capped(project.write({"a.xml": report}), "flip", "a.xml", "a.xml").exits(2).err


def test_an_export_that_unpacks_to_too_much(project):
    project.start({".gitignore": "*.evidence\n"}).gate("evidence", "export", "a.evidence").exits(0)
    header = gzip.decompress((project.root / "a.evidence").read_bytes()).partition(b"\n")[0] + b"\n"
    project.write({"a.evidence": gzip.compress(header) + gzip.compress(b" " * (1 << 24)) * 65})
    assert "1 GiB" in capped(project, "evidence", "import", "a.evidence").exits(2).err
