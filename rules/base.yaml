default_branches: [main, master]

# Where CI systems name the base; the first hint with a value counts. A name is an environment variable,
# or event.KEY for a key of the JSON file that `event` names. `merge_of` says that the head may be a
# trial merge of that commit, whose first parent is then the base. `actor` holds who an override is recorded for.
ci:
  GitHub Actions:
    event: GITHUB_EVENT_PATH
    actor: GITHUB_ACTOR
    base:
      - {merge_of: event.pull_request.head.sha}
      - {commit: event.pull_request.base.sha}
      - {commit: event.merge_group.base_sha}
      - {branch: GITHUB_BASE_REF}
      - {commit: event.before}
      - {branch: event.repository.default_branch}
  GitLab CI:
    actor: GITLAB_USER_LOGIN
    base:
      - {merge_of: CI_MERGE_REQUEST_SOURCE_BRANCH_SHA}
      - {commit: CI_MERGE_REQUEST_TARGET_BRANCH_SHA}
      - {commit: CI_MERGE_REQUEST_DIFF_BASE_SHA}
      - {commit: CI_COMMIT_BEFORE_SHA}
      - {branch: CI_DEFAULT_BRANCH}
  Azure Pipelines:
    base:
      - {merge_of: SYSTEM_PULLREQUEST_SOURCECOMMITID}
      - {branch: SYSTEM_PULLREQUEST_TARGETBRANCH}
  Bitbucket Pipelines:
    base: [{branch: BITBUCKET_PR_DESTINATION_BRANCH}]
  Buildkite:
    base: [{branch: BUILDKITE_PULL_REQUEST_BASE_BRANCH}]
  Jenkins:
    base: [{branch: CHANGE_TARGET}]
  Drone:
    base: [{branch: DRONE_TARGET_BRANCH}]
  Woodpecker:
    base: [{branch: CI_COMMIT_TARGET_BRANCH}]
  Travis CI:
    base: [{branch: TRAVIS_BRANCH}]
