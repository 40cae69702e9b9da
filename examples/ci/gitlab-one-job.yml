# Add to .gitlab-ci.yml. Set the CI/CD variable GATE_SOURCE to gate's git URL or wheel.
.gate:
  image: python:3.12
  before_script:
    - python -m venv /opt/gate
    - /opt/gate/bin/pip install "$GATE_SOURCE"
    - ln -s /opt/gate/bin/gate /usr/local/bin/gate
    - python -m pip install -e . pytest # the project and its test dependencies
  artifacts:
    when: always
    reports:
      junit: gate.xml
      codequality: gate.json

# The default branch runs everything, audits the selection, and saves the traces.
gate-audit:
  extends: .gate
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - gate check --policy base --fetch --audit --traces .gate/ci.traces --output junit=gate.xml --output gitlab=gate.json
  cache:
    key: gate-traces
    paths: [.gate/ci.traces]
    policy: pull-push
    when: always # a run that finds a miss also fails
  artifacts:
    paths: [.gate/ci.traces]

# Any cache that a merge request can read, it can also write. So it reads the default branch's artifact instead.
gate:
  extends: .gate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache: []
  script:
    - >-
      curl --silent --show-error --fail --location --max-time 120 --create-dirs --output .gate/ci.traces
      --get --data job=gate-audit --data-urlencode "job_token=$CI_JOB_TOKEN"
      "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/raw/.gate/ci.traces"
      || rm -f .gate/ci.traces
    - gate check --policy base --fetch --traces .gate/ci.traces --output junit=gate.xml --output gitlab=gate.json
