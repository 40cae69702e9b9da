- id: gate
  name: gate
  description: Blocks a commit only if it broke something that worked.
  language: python
  entry: gate check --staged
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
