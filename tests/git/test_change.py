"""Choosing the base and reading the change, in real repositories."""

import copy
import json
import os
import sys

import pytest
from harness import BREAK, HARMLESS, LIBRARY

from gate.errors import GateError


def changes(project, **how):
    return [(file.status, file.path, file.old_path) for file in project.plan(**how).change.files]


def cloned(project, *options):
    other = copy.copy(project)
    other.root = project.home / "clone"
    project.git("clone", "-q", *options, project.root.as_uri(), other.root)
    return other


def test_working_tree_index_and_commit(project):
    project.library().commit({"committed.py": "1"})
    project.write({"staged.py": "2"}).git("add", "staged.py")
    project.write({"untracked.py": "3", "lib/words.py": None, "__pycache__/a.pyc": "", "node_modules/a.js": ""})
    assert [path for _, path, _ in changes(project)] == ["committed.py", "lib/words.py", "staged.py", "untracked.py"]
    assert [path for _, path, _ in changes(project, staged=True)] == ["committed.py", "staged.py"]
    assert changes(project, head="work") == [("added", "committed.py", None)]


def test_the_tree_is_the_one_that_committing_gives(project):
    tree = project.library().edit(*HARMLESS).write({"new/a.py": "1"}).plan().change.after.tree
    assert tree == project.git("rev-parse", project.commit() + "^{tree}").strip()


def test_an_untracked_rename_counts_at_both_paths(project):
    plan = project.library().write({"lib/sums.py": None, "docs/sums.py": LIBRARY["lib/sums.py"]}).plan()
    assert [(file.status, file.old_path) for file in plan.change.files] == [("renamed", "lib/sums.py")]
    assert "tests/test_sums.py" in plan.radius.tests


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook(project, flag):
    project.library().git("update-index", flag, "lib/sums.py")
    assert changes(project.edit(*BREAK)) == [("modified", "lib/sums.py", None)]


def test_a_file_that_becomes_a_folder(project):
    project.library({"thing": "a"}).write({"thing": None, "thing/inner": "b"})
    assert changes(project) == [("deleted", "thing", None), ("added", "thing/inner", None)]


@pytest.mark.skipif(sys.platform == "darwin", reason="the file system refuses names that are not UTF-8")
def test_odd_names_and_bytes(project):
    names = ["new\nline.py", 'quo"te.py', "-dash.py", ":(glob)*.py", os.fsdecode(b"caf\xe9.py"), "tab\t.md"]
    lint = {"gate.yaml": "commands: {l: {kind: lint, run: cat, files: ['*.py']}}"}
    project.library(lint).write(dict.fromkeys(names, b"X = 1\n") | {"blob": b"\0\xff"})
    report = project.check(exits=0)
    assert sorted(change["path"] for change in report["plan"]["changes"]) == sorted([*names, "blob"])
    assert "caf\\xe9.py" in project.gate("plan", "-v").exits(0).out


def test_before_the_first_commit(project):
    project.git("init", "-q")
    report = project.write(LIBRARY).check(exits=0)
    assert (report["tests"]["ran"], len(report["plan"]["changes"])) == (3, len(LIBRARY))


def test_a_submodule_counts_as_everything_under_it(project):
    inner = copy.copy(project)
    inner.root = project.home / "inner"
    inner.root.mkdir()
    inner.start({"auth.py": "VALUE = 1\n"})
    project.library({"tests/test_sub.py": "from vendor.auth import VALUE\ndef test_sub(): assert VALUE == 1\n"})
    project.git("submodule", "-q", "add", inner.root, "vendor")
    project.commit({"vendor/.gitignore": None})
    assert changes(project, base="HEAD") == []
    report = project.write({"vendor/auth.py": "VALUE = 22\n"}).check("--base", "HEAD", exits=1)
    assert report["plan"]["classification"]["primary"] == "security-sensitive"
    assert report["tests"]["regressed"] == ["tests/test_sub.py::test_sub"]


def test_the_order_of_bases(project):
    commits = [project.library().base, *(project.commit() for _ in range(5))]

    def base(**how):
        return commits.index(project.plan(**how).change.base.sha)

    assert base() == 0
    in_ci = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": commits[1]}
    assert base(env=in_ci) == 1
    project.write({"gate.yaml": f"base: {commits[2]}"})
    assert base(env=in_ci) == 2
    project.call("base", "--pin", commits[3]).exits(0)
    assert (base(), base(base=commits[4]), project.ask("base")["base"]["why"]) == (3, 4, "pinned on work")
    project.git("checkout", "-q", "-b", "other")
    assert base() == 2
    project.git("checkout", "-q", "work")
    assert project.ask("base", "--clear")["base"]["sha"] == commits[2]


def test_a_branch_is_not_compared_with_its_own_remote_copy(project):
    project.library().commit({"a.py": ""})
    project.git("checkout", "-q", "main")
    clone = cloned(project)
    clone.git("checkout", "-q", "work")
    assert clone.plan().change.base.why == "the remote's default branch origin/main"
    clone.git("checkout", "-q", "-b", "stacked", "--track", "origin/work")
    assert (clone.plan().change.base.why, changes(clone)) == ("the tracking branch origin/work", [])


def test_a_merge_in_progress_does_not_count_what_it_brings(project):
    project.library().commit({"mine.py": "1"})
    project.git("checkout", "-q", "main")
    project.commit({"theirs.py": "2"})
    project.git("checkout", "-q", "work")
    project.git("merge", "-q", "--no-commit", "main")
    assert changes(project, staged=True) == [("added", "mine.py", None)]


def test_a_shallow_clone_is_refused_until_it_is_fetched(project):
    project.library().commit({"a.py": "1"})
    project.edit(*BREAK).commit()
    clone = cloned(project, "--depth=1")
    refusal = clone.gate("check", "--base", "origin/main").exits(2).err
    assert "git fetch --unshallow origin +refs/heads/main:refs/remotes/origin/main" in refusal
    assert clone.check("--base", "origin/main", "--fetch", exits=1)["base"]["sha"] == project.base


def test_a_pull_requests_trial_merge_in_a_shallow_checkout(project):
    tip = (
        project.library({"gate.yaml": "overrides: {trailer: true}"})
        .edit(*BREAK)
        .commit(message="x\n\nGate-Override: agreed")
    )
    project.git("checkout", "-q", "main")
    target = project.commit({"theirs.py": ""})
    project.git("checkout", "-q", "-b", "trial")
    project.git("merge", "-q", "--no-edit", "work")
    event = project.home / "event.json"
    event.write_text(json.dumps({"pull_request": {"head": {"sha": tip}, "base": {"sha": project.base}}}))
    env = {"CI": "true", "GITHUB_EVENT_PATH": str(event), "GITHUB_BASE_REF": "main"}
    clone = cloned(project, "--depth=1")
    assert f"git fetch --depth=1 origin {target}" in clone.gate("plan", env=env).exits(2).err
    report = clone.check("--fetch", exits=0, env=env)
    assert (report["base"]["sha"], report["override"]) == (target, {"reason": "agreed", "verdict": "block"})
    assert [change["path"] for change in report["plan"]["changes"]] == ["lib/sums.py"]


def test_a_new_branch_in_ci_has_no_previous_commit(project):
    project.library().commit({"a.py": ""})
    base = project.plan(env={"CI_COMMIT_BEFORE_SHA": "0" * 40, "CI_DEFAULT_BRANCH": "main"}).change.base
    assert (base.sha, base.why) == (project.base, "GitLab CI: CI_DEFAULT_BRANCH")


@pytest.mark.parametrize(
    "how", [{"base": "nope"}, {"base": "--help"}, {"head": "nope"}, {"env": {"CHANGE_TARGET": "nope"}}]
)
def test_a_named_commit_never_falls_through(project, how):
    with pytest.raises(GateError) as caught:
        project.library().plan(**how)
    assert caught.value.remedy


def test_a_git_error_is_not_an_empty_diff(project):
    (project.library().root / ".git/index").write_bytes(b"damaged")
    assert "index" in project.gate("check").exits(2).err


def test_nothing_to_compare(project):
    assert "nothing was compared" in project.library().gate("check").exits(0).out
    assert "--all" in project.gate("check", env={"CI": "true"}).exits(3).out
    assert project.check("--all", exits=0, env={"CI": "true"})["tests"]["ran"] == 3


def test_a_linked_worktree(project):
    project.library().git("worktree", "add", "-q", project.home / "linked")
    project.root = project.home / "linked"
    assert project.edit(*BREAK).check(exits=1, cwd="lib")["headline"]["regressions"] == 1


def test_a_copy_that_was_pushed_under_another_name_is_no_base(project):
    project.library().git("checkout", "-q", "main")
    clone = cloned(project)
    clone.git("checkout", "-q", "-b", "fix")
    clone.commit({"a.py": ""})
    clone.git("push", "-q", "-u", "origin", "fix:me/fix")
    assert changes(clone) == [("added", "a.py", None)]


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ({"CI_COMMIT_BRANCH": "work"}, "CI_DEFAULT_BRANCH"),
        ({"CI_COMMIT_BRANCH": "main"}, "CI_COMMIT_BEFORE_SHA"),
        ({"CI_COMMIT_BRANCH": "1.x", "CI_COMMIT_REF_PROTECTED": "true"}, "CI_COMMIT_BEFORE_SHA"),
    ],
)
def test_a_second_push_to_a_feature_branch_does_not_make_the_first_old(project, env, why):
    first = project.library().commit({"a.py": ""})
    project.commit({"b.py": ""})
    base = project.plan(env={"CI_COMMIT_BEFORE_SHA": first, "CI_DEFAULT_BRANCH": "main"} | env).change.base
    assert base.why == f"GitLab CI: {why}"


def test_hints_and_markers_of_other_systems(project):
    project.library()
    assert "Travis" not in project.plan(env={"TRAVIS_BRANCH": "v1.0", "TRAVIS_PULL_REQUEST": "false"}).change.base.why
    assert "Travis" in project.plan(env={"TRAVIS_BRANCH": "main", "TRAVIS_PULL_REQUEST": "7"}).change.base.why
    assert [finding.cell for finding in project.plan(env={"TF_BUILD": "True"}).findings] == ["not_compared"]


def test_fetch_renews_the_branch_that_ci_names(project):
    clone = cloned(project.library())
    project.git("checkout", "-q", "main")
    newer = project.commit({"theirs.py": ""})
    project.git("checkout", "-q", "-b", "request")
    project.commit({"ours.py": ""})
    clone.git("fetch", "-q", project.root, "request")
    clone.git("checkout", "-q", "FETCH_HEAD")
    assert [clone.plan(env={"CHANGE_TARGET": "main"}, fetch=fetch).change.base.sha for fetch in (False, True)] == [
        project.base,
        newer,
    ]


@pytest.mark.parametrize("index", ["--no-sparse-index", "--sparse-index"])
def test_an_edit_outside_a_sparse_checkouts_cone_counts(project, index):
    project.library({"docs/a.md": ""}).git("sparse-checkout", "set", "--cone", index, "tests")
    assert changes(project) == []
    assert changes(project.write({"lib/sums.py": "edited"})) == [("modified", "lib/sums.py", None)]


def test_a_trailer_counts_below_a_divider_and_in_a_merge_queue(project):
    project.library({"gate.yaml": "overrides: {trailer: true}\ncommands: {t: {kind: test, run: test -e lib/sums.py}}"})
    project.commit({"lib/sums.py": None}, "Bump\n\n---\nnotes\n\nGate-Override: meant")
    assert project.check(exits=0)["override"]["reason"] == "meant"
    project.git("checkout", "-q", "--detach", "main")
    project.git("merge", "-q", "--no-ff", "work", "-m", "Queued")
    (event := project.home / "event.json").write_text(json.dumps({"merge_group": {"base_sha": project.base}}))
    assert project.check(exits=0, env={"GITHUB_EVENT_PATH": str(event)})["override"]["reason"] == "meant"


def test_a_submodule_that_git_is_told_to_ignore_still_counts(project):
    inner = copy.copy(project)
    inner.root = project.home / "inner"
    inner.root.mkdir()
    inner.start({"a.py": ""})
    project.library().git("submodule", "-q", "add", inner.root, "vendor")
    project.git("config", "--file", ".gitmodules", "submodule.vendor.ignore", "all")
    project.commit()
    project.git("commit", "-q", "--allow-empty", "-m", "moved", cwd="vendor")
    assert changes(project, base="HEAD") == [("modified", "vendor", None)]
