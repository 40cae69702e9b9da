# yaml-language-server: $schema=schemas/config.json
version: 1

commands:
  tests: {kind: test, run: python -m pytest -n auto, timeout: 3600}
  ruff: {kind: lint, run: python -m ruff check --no-fix, cost: low}
  format: {kind: lint, run: python -m ruff format --check, cost: low}
  layers: {kind: lint, run: .venv/bin/lint-imports --no-cache}
  mypy: {kind: typecheck, run: python -m mypy}

# The tests start gate with an environment of their own, where a trace cannot follow.
radius: {method: graph}

baseline:
  linked: [.toolchains]
