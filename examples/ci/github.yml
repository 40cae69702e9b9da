# Save as .github/workflows/gate.yml. Set the repository variable GATE_SOURCE to gate's git URL or wheel.
name: gate

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # the default branch, where gate runs everything and saves the traces

permissions:
  contents: read

env:
  GATE_SOURCE: ${{ vars.GATE_SOURCE }}

jobs:
  traces: # One job reads the cache, so that all shards get the same file, even when one of them is run again.
    runs-on: ubuntu-latest
    permissions:
      actions: read
    steps:
      - id: restore
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/traces/gate.traces
          key: gate-traces-shards/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gate-traces-shards/
      # GitHub looks among a branch's own entries first, and an earlier push to this branch could have saved one.
      - if: steps.restore.outputs.cache-matched-key != '' && github.event_name != 'push'
        env:
          TOKEN: ${{ github.token }}
        run: |
          own=$(curl --silent --fail --max-time 30 --get --header "Authorization: Bearer $TOKEN" \
            --data-urlencode "ref=$GITHUB_REF" --data key=gate-traces- \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/caches") || true
          if ! grep -Eq '"total_count": *0\b' <<< "$own"; then
            rm "$RUNNER_TEMP/traces/gate.traces"
            echo "::warning::The cached traces may not be the default branch's, so gate selects by graph."
          fi
      - run: mkdir -p "$RUNNER_TEMP/traces" && touch "$RUNNER_TEMP/traces/placeholder" # an artifact cannot be empty
      - uses: actions/upload-artifact@v4
        with:
          name: traces
          path: ${{ runner.temp }}/traces
          overwrite: true

  shard:
    needs: traces
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pipx install "$GATE_SOURCE"
      - run: python -m pip install -e . pytest # the project and its test dependencies
      - uses: actions/download-artifact@v4
        with:
          name: traces
          path: ${{ runner.temp }}/traces
      - run: >-
          gate check --policy base --fetch --shard ${{ matrix.shard }}/${{ strategy.job-total }}
          --traces "$RUNNER_TEMP/traces/gate.traces" ${{ github.event_name == 'push' && '--audit' || '' }}
        continue-on-error: true # the last job gives the verdict
      - run: gate evidence export "$RUNNER_TEMP/evidence/${{ matrix.shard }}.evidence"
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
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pipx install "$GATE_SOURCE"
      - uses: actions/download-artifact@v4
        with:
          pattern: evidence-*
          merge-multiple: true
          path: ${{ runner.temp }}/evidence
      - id: import
        run: gate evidence import "$RUNNER_TEMP"/evidence/*.evidence
      - run: >-
          gate check --policy base --fetch --no-run --format github
          --traces "$RUNNER_TEMP/traces/gate.traces" ${{ github.event_name == 'push' && '--audit' || '' }}
      # A run that finds a miss also blocks, and its file must be saved all the same.
      - if: ${{ !cancelled() && github.event_name == 'push' && steps.import.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/traces/gate.traces
          key: gate-traces-shards/${{ github.run_id }}-${{ github.run_attempt }}
