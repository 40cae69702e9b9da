# Where users enter the code. A change to one that no passing test executes is unverifiable.
#   declared:   manifest keys that map a program's name to module:function, or to a file
#   paths:      whole files; with symbols or decorators, only those functions in them
#   steps:      changed CI steps that run a declared program
#   covered_by: tests that count for it, where gate cannot see that they do
entry_points:
  programs:
    declared:
      pyproject.toml: [project.scripts, project.gui-scripts, tool.poetry.scripts]
      setup.cfg: ["*.console_scripts"]
      package.json: [bin]
  cli-commands:
    decorators: [command, "*.command", group, "*.group"]
  main-modules:
    paths: [__main__.py]
  hooks:
    paths: [/.githooks/, /.husky/, /.claude/hooks/, /.cursor/hooks/, /.codex/hooks/, /.opencode/plugins/, "!*.md", "!*.json", "!.gitignore"]
  ci-steps:
    steps: true
