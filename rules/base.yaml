# How gate finds the commit that a change is compared with.

default_branches: [main, master]

# A push to one of these branches is compared with the commit before it, if the CI system also calls the branch
# protected. Protection alone is not enough, because one rule can protect every branch. Here * matches any characters.
long_lived_branches: [main, master, develop, stable, "stable[/-]*", "*-stable", "release[/-]*", "releases/*", "*.x"]

# What CI systems say about a build. A name is an environment variable, event.KEY for a key of the JSON file that
# `event` names, or property.KEY for a key of the Java properties files that `properties` names.
#   marker:      a variable which shows that this is CI, even where `CI` is not set
#   actor:       who an override is recorded for
#   head:        the commit that the build is for; the checkout must contain one of these
#   branch:      the branch that was pushed; the first with a value counts
#   default:     the default branch; without it, any of `default_branches`
#   is_default:  says that `branch` is the default branch
#   protected:   says that `branch` is protected
#   base:        hints that name the base; the first with a value counts
# A hint is a `commit` (or a range, whose start counts), a `branch`, or:
#   merge_of:    the head may be a trial merge of that commit, whose first parent is then the base
# It may have conditions:
#   only_if:     it counts only while this is set, and not "false"
#   unless:      it does not count while one of these values starts with a match of its regular expression
#   on_trunk:    it counts only on the default branch or a long-lived one. On a feature branch, a second push would
#                make the first one's break look old
#   same_branch: it does not count if this names another branch than `branch`
ci:
  GitHub Actions:
    marker: GITHUB_ACTIONS
    event: GITHUB_EVENT_PATH
    actor: GITHUB_ACTOR
    # pull_request_target and workflow_run check out the default branch, unless the workflow asks for more.
    head: [event.pull_request.head.sha, event.merge_group.head_sha, event.workflow_run.head_sha]
    branch: [event.ref, GITHUB_REF]
    default: event.repository.default_branch
    protected: GITHUB_REF_PROTECTED
    base:
      - {merge_of: event.pull_request.head.sha}
      - {commit: event.pull_request.base.sha}
      # base_sha is the entry ahead in the queue. That may have failed, and still be merged if this one passes.
      - {branch: event.merge_group.base_ref}
      - {commit: event.merge_group.base_sha}
      - {branch: GITHUB_BASE_REF}
      - {commit: event.before, on_trunk: true}
      - {branch: event.repository.default_branch}
  GitLab CI:
    marker: GITLAB_CI
    actor: GITLAB_USER_LOGIN
    head: [CI_COMMIT_SHA, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA, CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_SHA]
    branch: CI_COMMIT_BRANCH
    default: CI_DEFAULT_BRANCH
    protected: CI_COMMIT_REF_PROTECTED
    base:
      - {merge_of: CI_MERGE_REQUEST_SOURCE_BRANCH_SHA}
      - {commit: CI_MERGE_REQUEST_TARGET_BRANCH_SHA}
      - {commit: CI_MERGE_REQUEST_DIFF_BASE_SHA}
      - {branch: CI_MERGE_REQUEST_TARGET_BRANCH_NAME}
      - {commit: CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA}
      - {commit: CI_COMMIT_BEFORE_SHA, on_trunk: true, unless: {CI_COMMIT_TAG: .}}
      - {branch: CI_DEFAULT_BRANCH}
  Azure Pipelines:
    marker: TF_BUILD
    head: [SYSTEM_PULLREQUEST_SOURCECOMMITID]
    base:
      - {merge_of: SYSTEM_PULLREQUEST_SOURCECOMMITID}
      - {branch: SYSTEM_PULLREQUEST_TARGETBRANCH}
  Bitbucket Pipelines:
    marker: BITBUCKET_BUILD_NUMBER
    head: [BITBUCKET_COMMIT]
    base:
      - {branch: BITBUCKET_PR_DESTINATION_BRANCH}
  Buildkite:
    marker: BUILDKITE
    head: [BUILDKITE_COMMIT]
    default: BUILDKITE_PIPELINE_DEFAULT_BRANCH
    base:
      - {branch: BUILDKITE_MERGE_QUEUE_BASE_BRANCH}
      - {commit: BUILDKITE_MERGE_QUEUE_BASE_COMMIT}
      - {branch: BUILDKITE_PULL_REQUEST_BASE_BRANCH}
      - {branch: BUILDKITE_PIPELINE_DEFAULT_BRANCH}
  Jenkins:
    marker: JENKINS_URL
    branch: [BRANCH_NAME, GIT_BRANCH]
    is_default: BRANCH_IS_PRIMARY
    base:
      - {branch: CHANGE_TARGET}
      # The build before may have been aborted, or have been of this very commit.
      - {commit: GIT_PREVIOUS_SUCCESSFUL_COMMIT, on_trunk: true, unless: {TAG_NAME: .}}
      - {commit: GIT_PREVIOUS_COMMIT, on_trunk: true, unless: {TAG_NAME: .}}
  Drone:
    marker: DRONE
    head: [DRONE_COMMIT_SHA]
    branch: [DRONE_COMMIT_BRANCH, DRONE_BRANCH]
    default: DRONE_REPO_BRANCH
    base:
      - {branch: DRONE_TARGET_BRANCH, only_if: DRONE_PULL_REQUEST}
      - {commit: DRONE_COMMIT_BEFORE, on_trunk: true, unless: {DRONE_BUILD_EVENT: tag|pull_request}}
      - {branch: DRONE_REPO_BRANCH}
  Woodpecker:
    marker: CI_PIPELINE_EVENT
    head: [CI_COMMIT_SHA]
    branch: CI_COMMIT_BRANCH
    default: CI_REPO_DEFAULT_BRANCH
    base:
      - {branch: CI_COMMIT_TARGET_BRANCH}
      # The pipeline before may have been for the pull request that this push merges.
      - commit: CI_PREV_COMMIT_SHA
        on_trunk: true
        same_branch: CI_PREV_COMMIT_BRANCH
        unless: {CI_PREV_PIPELINE_EVENT: pull_request, CI_COMMIT_TAG: .}
      - {branch: CI_REPO_DEFAULT_BRANCH}
  Travis CI:
    marker: TRAVIS
    head: [TRAVIS_COMMIT, TRAVIS_PULL_REQUEST_SHA]
    branch: TRAVIS_BRANCH
    base:
      - {branch: TRAVIS_BRANCH, only_if: TRAVIS_PULL_REQUEST}
      - {commit: TRAVIS_COMMIT_RANGE, on_trunk: true, unless: {TRAVIS_TAG: .}}
  TeamCity:
    marker: TEAMCITY_VERSION
    properties: [TEAMCITY_BUILD_PROPERTIES_FILE, property.teamcity.configuration.properties.file]
    base:
      - {branch: property.teamcity.pullRequest.target.branch}
  AWS CodeBuild:
    marker: CODEBUILD_BUILD_ID
    branch: CODEBUILD_WEBHOOK_HEAD_REF
    base:
      - {branch: CODEBUILD_WEBHOOK_BASE_REF, unless: {CODEBUILD_WEBHOOK_EVENT: PUSH}}
      - {commit: CODEBUILD_WEBHOOK_PREV_COMMIT, on_trunk: true}
  CircleCI: # no variable names a base, so the remote's default branch applies
    marker: CIRCLECI
    actor: CIRCLE_USERNAME
    head: [CIRCLE_SHA1]
