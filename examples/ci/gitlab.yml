# Save as .gitlab-ci.yml. Set the CI/CD variable GATE_SOURCE to gate's git URL or wheel.
# Whatever passes between jobs is kept in .gate/, which gate refuses to use if a commit has put files there.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH # runs everything, audits the selection, and saves the traces

stages: [traces, test, verdict]

default:
  image: python:3.12
  before_script:
    - python -m venv /opt/gate
    - /opt/gate/bin/pip install "$GATE_SOURCE"
    - ln -s /opt/gate/bin/gate /usr/local/bin/gate

# One job fetches the traces, so that all shards get the same file, even when one of them is run again.
.traces:
  stage: traces
  before_script: []
  artifacts:
    paths: [.gate/ci.traces]
    expire_in: 1 week

traces-from-cache:
  extends: .traces
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: gate-traces
    paths: [.gate/ci.traces]
    policy: pull
  script:
    - ls -l .gate/ci.traces || true

# Any cache that a merge request can read, it can also write. So it reads the default branch's artifact instead.
traces-from-default-branch:
  extends: .traces
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - >-
      curl --silent --show-error --fail --location --max-time 120 --create-dirs --output .gate/ci.traces
      --get --data job=audit --data-urlencode "job_token=$CI_JOB_TOKEN"
      "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/raw/.gate/ci.traces"
      || rm -f .gate/ci.traces

shard:
  stage: test
  parallel: 4
  script:
    - python -m pip install -e . pytest # the project and its test dependencies
    - if [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then audit=--audit; fi
    # The last job gives the verdict.
    - gate check --policy base --fetch --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --traces .gate/ci.traces $audit || true
    - gate evidence export ".gate/evidence/$CI_NODE_INDEX.evidence"
  artifacts:
    paths: [.gate/evidence/]
    expire_in: 1 day

.last:
  stage: verdict
  artifacts:
    when: always
    reports:
      junit: gate.xml
      codequality: gate.json

verdict:
  extends: .last
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  script:
    - gate evidence import .gate/evidence/*.evidence
    - gate check --policy base --fetch --no-run --output junit=gate.xml --output gitlab=gate.json

audit:
  extends: .last
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: always
  script:
    - gate evidence import .gate/evidence/*.evidence
    - >-
      gate check --policy base --fetch --no-run --audit --traces .gate/ci.traces
      --output junit=gate.xml --output gitlab=gate.json
  cache:
    key: gate-traces
    paths: [.gate/ci.traces]
    policy: push
    when: always # a run that finds a miss also fails
  artifacts:
    paths: [.gate/ci.traces]
