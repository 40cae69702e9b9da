# The steps of a plan. Each kind of change in classifiers.yaml names its stages, and they are planned by `order`.
# A stage takes the commands of its `kinds` from the packages in its `reach`.
#   reach: changed    the packages with a changed file
#          affected   those, the packages that depend on them, and all that the radius reaches
#          workspace  every package
#          declared   the commands that the changed files themselves declare
#   focus: name only the changed files, or the tests in the radius, where the tool allows it
stages:
  changed-file-lint: {order: 10, kinds: [lint], reach: changed, focus: true}
  package-lint: {order: 11, kinds: [lint], reach: changed}
  affected-tests: {order: 20, kinds: [test], fallback: check, reach: affected, focus: true}
  package-typecheck: {order: 30, kinds: [typecheck], reach: changed}
  dependents-typecheck: {order: 31, kinds: [typecheck], reach: affected}
  workspace-typecheck: {order: 32, kinds: [typecheck], reach: workspace}
  workspace-tests: {order: 40, kinds: [test], fallback: check, reach: workspace}
  workflow-verifiers:
    {order: 41, kinds: [lint, test, typecheck, check, build, docs], reach: declared, otherwise: workspace-tests}
  workflow-checks: {order: 42, kinds: [lint, typecheck, build, docs], reach: declared}
  build: {order: 50, kinds: [build], reach: affected}
  docs: {order: 60, kinds: [docs], reach: changed, required: false}

# The stages that --all adds.
whole_suite: [workspace-tests]

# Cost orders the work and is what --max-cost compares. It is never a time limit.
costs: {low: 1, medium: 2, high: 3}
default_costs: {test: medium, lint: medium, typecheck: medium, check: medium, docs: medium, build: high, probe: high}
