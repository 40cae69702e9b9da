name: gate
description: Blocks a change only if it broke something that worked. Set up the project's own dependencies first.

inputs:
  arguments:
    description: More options for `gate check`, split at spaces, such as `--all` or `--output sarif=gate.sarif`.
    default: ""
  working-directory:
    description: The checkout.
    default: .
  cache:
    description: With `true`, traces are kept in the Actions cache, and a run on the default branch audits the selection.
    default: "true"
  cache-name:
    description: Jobs with the same name share their traces. The default is the job's id and its place in the matrix.
    default: ""

outputs:
  verdict:
    description: pass, block or inconclusive; empty if gate could not judge.
    value: ${{ steps.check.outputs.verdict }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    # gate gets an interpreter of its own, and the project's stays first on PATH.
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/gate"
        "$RUNNER_TEMP/gate/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # Shards must all get the same traces, so they need a workflow like examples/ci/github.yml for that.
    # pull_request_target and the like also have the default branch as their ref, but they may run a stranger's code.
    - id: cache
      if: inputs.cache == 'true' && !contains(inputs.arguments, '--shard') && !contains(inputs.arguments, '--no-run')
      shell: bash
      env:
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        NAME: ${{ inputs.cache-name || format('{0}-{1}', github.job, strategy.job-index) }}
      run: |
        audit=false
        case $GITHUB_EVENT_NAME in
          schedule) audit=true ;;
          push | workflow_dispatch) [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ] || audit=true ;;
        esac
        rm -f "$RUNNER_TEMP/gate.traces"
        printf 'audit=%s\nprefix=gate-traces-%s/\n' "$audit" "$RUNNER_OS-$RUNNER_ARCH-$NAME" >> "$GITHUB_OUTPUT"
    # An entry can never be replaced, so each run has a key of its own, and the newest with the prefix is restored.
    - id: restore
      if: steps.cache.outputs.prefix != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/gate.traces
        key: ${{ steps.cache.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.cache.outputs.prefix }}
    # GitHub looks among a branch's own entries first, and an earlier push to this branch could have saved one.
    - id: origin
      if: steps.restore.outputs.cache-matched-key != '' && steps.cache.outputs.audit != 'true'
      shell: bash
      env:
        TOKEN: ${{ github.token }}
      run: |
        own=$(curl --silent --fail --max-time 30 --get --header "Authorization: Bearer $TOKEN" \
          --data-urlencode "ref=$GITHUB_REF" --data key=gate-traces- \
          "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/caches") || true
        if ! grep -Eq '"total_count": *0\b' <<< "$own"; then
          rm -f "$RUNNER_TEMP/gate.traces"
          echo "::warning::gate cannot tell that the cached traces are the default branch's, so it selects by graph." \
            "Give the job the permission 'actions: read', and delete any gate-traces cache of this branch."
        fi

    # --fetch brings the base into the one-commit checkout that actions/checkout makes by default.
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        AUDIT: ${{ steps.cache.outputs.audit }}
      run: |
        read -r -d '' -a arguments <<< "$ARGUMENTS" || true
        [ -z "$AUDIT" ] || arguments+=(--traces "$RUNNER_TEMP/gate.traces")
        [ "$AUDIT" != true ] || arguments+=(--audit)
        unset ARGUMENTS AUDIT # The tests must see the same variables on every branch.
        report="$RUNNER_TEMP/gate.json" status=0
        "$RUNNER_TEMP/gate/bin/gate" check --policy base --fetch --format github --output "json=$report" "${arguments[@]}" || status=$?
        case $status in 0) verdict=pass ;; 1) verdict=block ;; 3) verdict=inconclusive ;; *) verdict= ;; esac
        printf 'verdict=%s\nreport=%s\n' "$verdict" "$report" >> "$GITHUB_OUTPUT"
        exit $status

    # A run that finds a miss also blocks, and its file must be saved all the same.
    - if: ${{ !cancelled() && steps.cache.outputs.audit == 'true' && steps.check.outputs.verdict != '' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/gate.traces
        key: ${{ steps.cache.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
