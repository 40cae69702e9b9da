"""What CI systems say about the base and the head."""

import json

import pytest
from harness import HARMLESS, configured

from gate.git import ci

BEFORE = "b" * 40
DRONE = {"DRONE_REPO_BRANCH": "trunk", "DRONE_COMMIT_BEFORE": BEFORE, "DRONE_BUILD_EVENT": "push"}
GITLAB = {"CI_DEFAULT_BRANCH": "trunk", "CI_COMMIT_BEFORE_SHA": BEFORE}
WOODPECKER = {"CI_REPO_DEFAULT_BRANCH": "trunk", "CI_COMMIT_BRANCH": "trunk", "CI_PREV_COMMIT_SHA": BEFORE}
TRAVIS = {"TRAVIS_PULL_REQUEST": "false", "TRAVIS_COMMIT_RANGE": f"{BEFORE}...{'c' * 12}"}
JENKINS = {"GIT_PREVIOUS_SUCCESSFUL_COMMIT": BEFORE, "GIT_PREVIOUS_COMMIT": "c" * 40}
CODEBUILD = {"CODEBUILD_WEBHOOK_EVENT": "PUSH", "CODEBUILD_WEBHOOK_PREV_COMMIT": BEFORE}


def named_base(env):
    return next((hint.commit or hint.branch for hint in ci.hints(configured(), env) if not hint.merge_of), None)


def github(folder, event):
    (folder / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}} | event))
    return {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_PATH": str(folder / "event.json")}


def doubts(project, **how):
    return [finding.subject for finding in project.plan(**how).findings if finding.cell == "not_compared"]


@pytest.mark.parametrize(
    ("env", "base"),
    [
        (GITLAB | {"CI_COMMIT_BRANCH": "trunk"}, BEFORE),
        (GITLAB | {"CI_COMMIT_BRANCH": "fix", "CI_COMMIT_REF_PROTECTED": "true"}, "trunk"),
        (GITLAB | {"CI_COMMIT_BRANCH": "release/2", "CI_COMMIT_REF_PROTECTED": "true"}, BEFORE),
        (GITLAB | {"CI_COMMIT_BRANCH": "release/2", "CI_COMMIT_REF_PROTECTED": "false"}, "trunk"),
        (GITLAB | {"CI_COMMIT_TAG": "v1", "CI_COMMIT_REF_PROTECTED": "true"}, "trunk"),
        (DRONE | {"DRONE_BRANCH": "trunk"}, BEFORE),
        (DRONE | {"DRONE_BRANCH": "fix"}, "trunk"),
        (DRONE | {"DRONE_BRANCH": "trunk", "DRONE_BUILD_EVENT": "tag"}, "trunk"),
        (DRONE | {"DRONE_BRANCH": "1.x", "DRONE_TARGET_BRANCH": "1.x", "DRONE_PULL_REQUEST": "4"}, "1.x"),
        (WOODPECKER | {"CI_PREV_PIPELINE_EVENT": "push", "CI_PREV_COMMIT_BRANCH": "trunk"}, BEFORE),
        (WOODPECKER | {"CI_PREV_PIPELINE_EVENT": "push", "CI_PREV_COMMIT_BRANCH": "fix"}, "trunk"),
        (WOODPECKER | {"CI_PREV_PIPELINE_EVENT": "pull_request_closed", "CI_PREV_COMMIT_BRANCH": "trunk"}, "trunk"),
        (TRAVIS | {"TRAVIS_BRANCH": "main"}, BEFORE),
        (TRAVIS | {"TRAVIS_BRANCH": "fix"}, None),
        (JENKINS | {"GIT_BRANCH": "origin/main"}, BEFORE),
        (JENKINS | {"BRANCH_NAME": "trunk", "BRANCH_IS_PRIMARY": "true"}, BEFORE),
        (JENKINS | {"BRANCH_NAME": "fix"}, None),
        (JENKINS, None),
        (CODEBUILD | {"CODEBUILD_WEBHOOK_HEAD_REF": "refs/heads/main"}, BEFORE),
        (CODEBUILD | {"CODEBUILD_WEBHOOK_HEAD_REF": "refs/tags/main"}, None),
        ({"CODEBUILD_WEBHOOK_EVENT": "PULL_REQUEST_UPDATED", "CODEBUILD_WEBHOOK_BASE_REF": "refs/heads/1.x"}, "1.x"),
        ({"BUILDKITE_PULL_REQUEST_BASE_BRANCH": "", "BUILDKITE_PIPELINE_DEFAULT_BRANCH": "trunk"}, "trunk"),
        ({"BUILDKITE_MERGE_QUEUE_BASE_BRANCH": "1.x", "BUILDKITE_MERGE_QUEUE_BASE_COMMIT": BEFORE}, "1.x"),
    ],
)
def test_the_base_that_each_system_names(env, base):
    assert named_base(env) == base


@pytest.mark.parametrize(
    ("event", "base"),
    [
        ({"ref": "refs/heads/main", "before": BEFORE}, BEFORE),
        ({"ref": "refs/heads/fix", "before": BEFORE}, "main"),
        ({"ref": "refs/tags/1.x", "before": "0" * 40}, "main"),
        ({"merge_group": {"base_ref": "refs/heads/1.x", "base_sha": BEFORE}}, "1.x"),
    ],
)
def test_githubs_events_when_every_branch_is_protected(tmp_path, event, base):
    assert named_base(github(tmp_path, event) | {"GITHUB_REF_PROTECTED": "true"}) == base


def test_teamcity_names_the_target_in_a_file_that_another_file_names(tmp_path):
    (tmp_path / "a:b").write_text("#Parameters\nteamcity.pullRequest.target.branch=refs/heads/caf\\u00E9\n")
    (tmp_path / "build").write_text(f"teamcity.configuration.properties.file={tmp_path}/a\\:b\n")
    assert named_base({"TEAMCITY_BUILD_PROPERTIES_FILE": str(tmp_path / "build")}) == "café"


def test_a_checkout_must_contain_the_commit_that_the_build_is_for(project):
    proposed = project.library().commit({"ours.py": ""})
    env = github(project.home, {"pull_request": {"head": {"sha": proposed}, "base": {"sha": project.base}}})
    project.git("checkout", "-q", "main")
    project.commit({"theirs.py": ""})
    assert doubts(project, env=env) == doubts(project, env=env, base=project.base) == ["the head"]
    assert doubts(project, env=env, head="main") == []
    project.git("merge", "-q", "--no-commit", "work")
    assert doubts(project, env=env) == []


def test_a_clone_of_one_branch_is_inconclusive_until_the_default_branch_is_fetched(project):
    project.library().edit(*HARMLESS).commit()
    project.git("checkout", "-q", "-b", "trunk", "main")
    project.git("clone", "-q", "--depth=1", "--branch=work", project.root.as_uri(), project.home / "job")
    project.root = project.home / "job"
    project.write({"lib/_version.py": "VERSION = 1\n"})
    assert doubts(project, base_policy=True) == doubts(project, env={"CIRCLECI": "true"}) == ["the base"]
    plan = project.plan(base_policy=True, fetch=True)
    assert (plan.change.base.sha, plan.change.base.why) == (project.base, "the remote's default branch origin/trunk")


def test_what_a_build_left_in_the_checkout_is_not_the_change(project):
    project.library().write({"build.log": "done\n"})
    assert doubts(project) == []
    assert doubts(project, fetch=True) == doubts(project, env={"TEAMCITY_VERSION": "2025.07"}) == ["the base"]
    project.edit(*HARMLESS)
    assert doubts(project, base_policy=True) == doubts(project, env={"CI": "true"}) == []
    assert doubts(project, base_policy=True, env={"CI": "true"}) == ["the base"]
    assert doubts(project, base_policy=True, env={"CI": "true"}, base="HEAD") == []


def test_a_review_in_ci_does_not_take_every_finding_for_old_when_nothing_was_compared(project):
    project.library().write({"lint.txt": "lib/sums.py:2:5: E999 broken\n"})
    report = project.ask("review", "lint.txt", "--policy", "base", exits=3)
    assert "not_compared" in [finding["cell"] for finding in report["findings"]]
