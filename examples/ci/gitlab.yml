# Save as .gitlab-ci.yml. Set the CI/CD variable GATE_SOURCE to gate's git URL or wheel.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH # the code quality widget needs its report to compare with

stages: [test, verdict]

variables:
  GIT_DEPTH: "0"

default:
  image: python:3.12
  before_script:
    - python -m venv /opt/gate
    - /opt/gate/bin/pip install "$GATE_SOURCE"
    - ln -s /opt/gate/bin/gate /usr/local/bin/gate

shard:
  stage: test
  parallel: 4
  script:
    - python -m pip install -e . pytest # the project and its test dependencies
    - gate check --policy base --fetch --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" || true # the last job gives the verdict
    - gate evidence export "evidence/$CI_NODE_INDEX.evidence"
  artifacts:
    paths: [evidence/]
    expire_in: 1 day

verdict:
  stage: verdict
  when: always
  script:
    - gate evidence import evidence/*.evidence
    - gate check --policy base --fetch --no-run --output junit=gate.xml --output gitlab=gate.json
  artifacts:
    when: always
    reports:
      junit: gate.xml
      codequality: gate.json
