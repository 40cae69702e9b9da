# What `gate prove` copies into its clones, and how it sees that your repository was left alone.
prove:
  # Untracked folders of these names, at any depth, are copied into each side.
  dependencies: [node_modules, .venv, venv]
  # What may change in your repository while a capture runs, unless git tracks it.
  caches:
    [__pycache__/, "*.pyc", .pytest_cache/, .mypy_cache/, .ruff_cache/, .hypothesis/, .cache/, .vite/, .vite-temp/,
     .eslintcache, .DS_Store]
  # A larger file is fingerprinted by size and time, as an ignored one is.
  hashed_bytes: 8388608
