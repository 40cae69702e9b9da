default_branches: [main, master]

# Where CI systems name the base; the first hint with a value counts. A name is an environment variable,
# or event.KEY for a key of the JSON file that `event` names.
#   merge_of:  the head may be a trial merge of that commit, whose first parent is then the base
#   only_if:   the hint counts only while this is set, and not "false"
#   on_trunk:  it does not count on a feature branch, where a second push would make the first one's break look old.
#              That is a `branch` other than the `default` one, unless it is `protected`
#   marker:    shows that this is CI, where `CI` is not set
#   actor:     who an override is recorded for
ci:
  GitHub Actions:
    event: GITHUB_EVENT_PATH
    actor: GITHUB_ACTOR
    branch: event.ref
    default: event.repository.default_branch
    protected: GITHUB_REF_PROTECTED
    base:
      - {merge_of: event.pull_request.head.sha}
      - {commit: event.pull_request.base.sha}
      - {commit: event.merge_group.base_sha}
      - {branch: GITHUB_BASE_REF}
      - {commit: event.before, on_trunk: true}
      - {branch: event.repository.default_branch}
  GitLab CI:
    actor: GITLAB_USER_LOGIN
    branch: CI_COMMIT_BRANCH
    default: CI_DEFAULT_BRANCH
    protected: CI_COMMIT_REF_PROTECTED
    base:
      - {merge_of: CI_MERGE_REQUEST_SOURCE_BRANCH_SHA}
      - {commit: CI_MERGE_REQUEST_TARGET_BRANCH_SHA}
      - {commit: CI_MERGE_REQUEST_DIFF_BASE_SHA}
      - {commit: CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA}
      - {commit: CI_COMMIT_BEFORE_SHA, on_trunk: true}
      - {branch: CI_DEFAULT_BRANCH}
  Azure Pipelines:
    marker: TF_BUILD
    base:
      - {merge_of: SYSTEM_PULLREQUEST_SOURCECOMMITID}
      - {branch: SYSTEM_PULLREQUEST_TARGETBRANCH}
  Bitbucket Pipelines:
    base: [{branch: BITBUCKET_PR_DESTINATION_BRANCH}]
  Buildkite:
    base: [{commit: BUILDKITE_MERGE_QUEUE_BASE_COMMIT}, {branch: BUILDKITE_PULL_REQUEST_BASE_BRANCH}]
  Jenkins:
    base: [{branch: CHANGE_TARGET}]
  Drone:
    base: [{branch: DRONE_TARGET_BRANCH, only_if: DRONE_PULL_REQUEST}]
  Woodpecker:
    base: [{branch: CI_COMMIT_TARGET_BRANCH}]
  Travis CI:
    base: [{branch: TRAVIS_BRANCH, only_if: TRAVIS_PULL_REQUEST}]
