"""Traces in CI: the shipped recipes, audits, and shards that are split by time."""

import gzip
import json
import shutil
import zlib
from base64 import b64decode

import pytest
from ci_systems import GitHub, GitLab
from harness import ADD, BREAK, HARMLESS, cells, checkout, stopping

QUICK = {"gate.yaml": "flakes: {head_failures: 2, base_passes: 2}\nruns: {split_seconds: 0.1}\n"}
# gate cannot see which file the shell reads.
RATE = "tests/test_rate.py::test_rate"
HIDDEN = {
    "docs/rate.md": "5\n",
    "tests/test_rate.py": "import os\n\n\ndef test_rate():\n    assert os.system('grep -q 5 d*/r*') == 0\n",
}
READS_EVERY_VARIABLE = {"conftest.py": "import os, tempfile\n\ndict(os.environ), tempfile.gettempdir()\n"}
LARGE = {
    "tests/test_large.py": """
        import time

        import pytest
        from lib.sums import add


        @pytest.mark.parametrize("n", range(8))
        def test_slowly(n):
            time.sleep(0.1)
            assert add(n, 0) == n
    """
}
RECIPES = [
    (GitHub, "action.yml"),
    (GitHub, "examples/ci/github.yml"),
    (GitLab, "examples/ci/gitlab-one-job.yml"),
    (GitLab, "examples/ci/gitlab.yml"),
]


def on_main(project, files):
    project.git("checkout", "-q", "main")
    project.commit(files)


def on_a_branch(project, *edit):
    project.git("checkout", "-q", "-B", "work", "main")
    project.edit(*edit).commit()
    return "work"


def audited(project):
    """The file of traces from an audit of the current commit."""
    file = project.home / "ci.traces"
    checkout(project, "audit").check("--base", "HEAD", "--audit", "--traces", file, exits=0)
    return file


def shards(project, *files):
    """Runs a shard with each file of traces. Gives how many tests each ran, and a last job that has their evidence."""
    ran = []
    for index, file in enumerate(files, 1):
        job = checkout(project, f"job{index}")
        options = ("--base", project.base, "--shard", f"{index}/{len(files)}", "--traces", file, "--format", "json")
        ran.append(json.loads(job.gate("check", *options).out)["tests"]["ran"])
        job.gate("evidence", "export", project.home / f"{index}.evidence").exits(0)
    last = checkout(project, "last")
    last.env = last.env | {"TZ": "Asia/Tokyo"}  # so that no trace applies there
    last.call("evidence", "import", *project.home.glob("*.evidence")).exits(0)
    return ran, last


@pytest.mark.parametrize(("kind", "recipe"), RECIPES)
def test_a_recipe_carries_traces_and_misses_from_the_default_branch(project, kind, recipe):
    project.library(QUICK | HIDDEN | READS_EVERY_VARIABLE)
    with kind(project, recipe).serving() as system:
        on_main(project, {"docs/rate.md": "6\n"})
        missed = system.push()
        assert not missed.passed and "gate's own miss" in missed.log, missed.log
        on_main(project, {"docs/rate.md": "5\n"})
        whole = system.push()
        assert (whole.passed, sum(whole.ran)) == (True, 4), whole.log

        saved = repr(system.caches.values())
        good = system.request(on_a_branch(project, *HARMLESS))
        assert (good.passed, sum(good.ran)) == (True, 2), good.log  # test_add, and the test that was missed
        bad = system.request(on_a_branch(project, "docs/rate.md", "5", "7"))
        assert not bad.passed and RATE in bad.log and "no evidence" not in bad.log, bad.log
        assert repr(system.caches.values()).replace(", {}", "") == saved.replace(", {}", "")


def test_the_action_uses_only_the_default_branchs_cache_and_saves_only_for_it(project):
    project.library(QUICK)
    with GitHub(project, "action.yml").serving() as system:
        on_main(project, {})
        assert system.push().passed
        saved = dict(system.caches["refs/heads/main"])
        on_a_branch(project, *HARMLESS)
        assert system.request("work", "pull_request_target", "refs/heads/main").passed
        assert system.caches["refs/heads/main"] == saved
        system.caches["refs/pull/1/merge"] = saved
        own = system.request("work")
        assert own.ran == [2] and "::warning::gate cannot tell" in own.log


def test_shards_divide_a_large_file_and_the_last_job_needs_every_part(project):
    file = audited(project.library(QUICK | LARGE))
    project.edit("lib/sums.py", "a + b", "a + b + (a in (0, 7))").commit()
    ran, last = shards(project, file, file)
    assert sorted(ran) == [4, 5]
    judged = last.check("--base", project.base, "--no-run", exits=1)
    assert cells(judged) == {"regressed": [f"tests/test_large.py::test_slowly[{n}]" for n in (0, 7)]}
    assert "stale" not in stopping(judged)
    shutil.rmtree(last.root / ".gate")
    last.call("evidence", "import", project.home / "1.evidence").exits(0)
    assert stopping(last.check("--base", project.base, "--no-run", "--max-regressions", "9", exits=3)) == ["stale"]


def test_a_test_that_needs_its_neighbour_is_not_taken_for_an_old_failure(project):
    in_order = """
        import time
        from lib.words import title

        SEEN = []

        def test_first():
            time.sleep(0.06)
            SEEN.append(title("a"))

        def test_second():
            time.sleep(0.06)
            assert title("b") == "B" and SEEN
    """
    file = audited(project.library(QUICK | {"tests/test_words.py": in_order}))
    project.edit("lib/words.py", "text.title()", "text").commit()
    judged = shards(project, file, file)[1].check("--base", project.base, "--no-run", exits=1)
    assert cells(judged) == {"regressed": ["tests/test_words.py::test_second"]}


def test_a_test_that_needs_another_shards_file_is_not_taken_for_an_old_failure(project):
    source = "import sys\nfrom lib.sums import add\n\n\ndef test_it():\n    assert {}\n"
    first = "import wave\n" + source.format("add(0, 0) == 0")
    second = source.format("add(1, 2) == 3 and 'wave' in sys.modules")
    file = audited(project.library(QUICK | {"tests/test_sums.py": first, "tests/test_words.py": second}))
    project.edit(*BREAK).commit()
    judged = shards(project, file, file)[1].check("--base", project.base, "--no-run", exits=1)
    assert cells(judged) == {"regressed": ["tests/test_words.py::test_it"]}


def test_a_shard_without_the_traces_leaves_no_test_unseen(project):
    file = audited(project.library(QUICK | LARGE))
    project.edit(*HARMLESS).commit()
    last = shards(project, project.home / "no such file", file)[1]
    assert stopping(last.check("--base", project.base, "--no-run", exits=3)) == ["stale"]


def test_shards_that_traces_leave_nothing_to_run_still_answer_to_the_last_job(project):
    file = audited(project.library())
    project.edit("lib/sums.py", "a + b", "a + b  # the sum").commit()
    ran, last = shards(project, file, file)
    assert ran == [0, 0]
    last.check("--base", project.base, "--no-run", exits=0)


def test_a_file_of_traces_is_never_evidence_and_may_be_damaged(project):
    project.library().edit(*HARMLESS).commit()
    export, base = project.home / "all.evidence", ("--base", project.base)
    project.check(*base, exits=0)
    project.call("evidence", "export", export).exits(0)
    job = checkout(project, "job")
    assert stopping(job.check(*base, "--no-run", "--traces", export, exits=3)) == ["stale"]

    export.write_bytes(export.read_bytes()[:-30])
    report = project.edit(BREAK[0], HARMLESS[2], BREAK[2]).check("--traces", export, exits=1)
    assert cells(report) == {"regressed": [ADD]} and "unreadable" in [found["cell"] for found in report["findings"]]
    assert "git tracks this file" in project.call("check", "--traces", "lib/words.py").exits(2).err
    export.write_text("my notes")
    assert "is not an export" in project.call("check", "--audit", "--traces", export).exits(2).err


def test_a_file_of_traces_holds_no_secret(project):
    source = """
        import os, subprocess, pytest

        @pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
        def test_it(token):
            subprocess.run(["true", token, os.environ["UNUSUAL"]])
    """
    project.library({"tests/test_it.py": source}).env |= {"API_TOKEN": "hunter2-hunter2", "UNUSUAL": "hunter3"}
    lines = [json.loads(line) for line in gzip.decompress(audited(project).read_bytes()).splitlines()]
    text = str([lines, [zlib.decompress(b64decode(line["summary"])) for line in lines if "summary" in line]])
    assert "test_it[***]" in text and "hunter" not in text
    assert {line.get("kind") for line in lines} == {None, "trace", "source", "times", "end"}


def test_the_last_job_counts_a_failure_that_its_own_plan_would_not_ask_about(project):
    project.library(QUICK | HIDDEN).commit({"docs/rate.md": "6\n"})
    job, last, base = checkout(project, "job"), checkout(project, "last"), ("--base", project.base)
    job.check(*base, "--all", exits=1)
    job.call("evidence", "export", project.home / "it.evidence").exits(0)
    last.call("evidence", "import", project.home / "it.evidence").exits(0)
    assert cells(last.check(*base, "--no-run", exits=1)) == {"regressed": [RATE]}
