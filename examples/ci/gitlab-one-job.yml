# Add to .gitlab-ci.yml. Set the CI/CD variable GATE_SOURCE to gate's git URL or wheel.
gate:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH # the code quality widget needs its report to compare with
  before_script:
    - python -m venv /opt/gate
    - /opt/gate/bin/pip install "$GATE_SOURCE"
    - ln -s /opt/gate/bin/gate /usr/local/bin/gate
    - python -m pip install -e . pytest # the project and its test dependencies
  script:
    - gate check --policy base --fetch --output junit=gate.xml --output gitlab=gate.json
  artifacts:
    when: always
    reports:
      junit: gate.xml
      codequality: gate.json
