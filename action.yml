name: gate
description: Blocks a change only if it broke something that worked. Set up the project's own dependencies first.

inputs:
  arguments:
    description: More options for `gate check`, split at spaces, such as `--all` or `--output sarif=gate.sarif`.
    default: ""
  working-directory:
    description: The checkout.
    default: .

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
    # --fetch brings the base into the one-commit checkout that actions/checkout makes by default.
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        read -r -d '' -a arguments <<< "$ARGUMENTS" || true
        report="$RUNNER_TEMP/gate.json" status=0
        "$RUNNER_TEMP/gate/bin/gate" check --policy base --fetch --format github --output "json=$report" "${arguments[@]}" || status=$?
        case $status in 0) verdict=pass ;; 1) verdict=block ;; 3) verdict=inconclusive ;; *) verdict= ;; esac
        printf 'verdict=%s\nreport=%s\n' "$verdict" "$report" >> "$GITHUB_OUTPUT"
        exit $status
