# Save as .github/workflows/gate.yml. Set the repository variable GATE_SOURCE to gate's git URL or wheel.
name: gate

on: [pull_request, merge_group]

permissions:
  contents: read

env:
  GATE_SOURCE: ${{ vars.GATE_SOURCE }}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pipx install "$GATE_SOURCE"
      - run: python -m pip install -e . pytest # the project and its test dependencies
      - run: gate check --policy base --fetch --shard "$SHARD/$SHARDS"
        continue-on-error: true # the last job gives the verdict
      - run: gate evidence export "$RUNNER_TEMP/evidence/$SHARD.evidence"
      - uses: actions/upload-artifact@v4
        with:
          name: evidence-${{ matrix.shard }}
          path: ${{ runner.temp }}/evidence
          overwrite: true

  verdict: # make this the required check
    needs: shard
    if: always() # a skipped job would count as a success
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pipx install "$GATE_SOURCE"
      - uses: actions/download-artifact@v4
        with:
          pattern: evidence-*
          merge-multiple: true
          path: ${{ runner.temp }}/evidence
      - run: gate evidence import "$RUNNER_TEMP"/evidence/*.evidence
      - run: gate check --policy base --fetch --no-run --format github
