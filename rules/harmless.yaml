# Settings that neither the code nor the test runner is known to use. An edit to them reaches only the tests that read
# the file, or that use one of the tools which do. Any key that is not listed here widens the radius.
#   files     files that are harmless as a whole, from their package's folder
#   keys      for each file, the harmless keys; * stands for any text within one key, and lists are looked through
#   locks     lockfiles in which the versions of the repository's own packages are harmless
#   read_by   the tools that read them; code that imports or starts one depends on these settings
#   mentions  a pattern for any other code that depends on them
#   stages    what verifies such an edit
#   past      they are harmless only in edits made before the base, which then leave older traces usable
radius:
  harmless:
    metadata:
      keys:
        pyproject.toml:
          [project.version, project.description, project.readme, project.license, project.license-files,
           project.authors, project.maintainers, project.keywords, project.classifiers, project.urls,
           tool.poetry.version, tool.poetry.description, tool.poetry.readme, tool.poetry.license, tool.poetry.authors,
           tool.poetry.maintainers, tool.poetry.keywords, tool.poetry.classifiers, tool.poetry.urls,
           tool.poetry.homepage, tool.poetry.repository, tool.poetry.documentation, tool.setuptools.license-files,
           tool.hatch.metadata.hooks.fancy-pypi-readme]
        setup.cfg:
          [metadata.version, "metadata.*description*", metadata.summary, "metadata.license*", "metadata.author*",
           "metadata.maintainer*", metadata.keywords, "metadata.classifier*", "metadata.*url*", "metadata.home*",
           metadata.platforms]
        setup.py:
          [setup.version, "setup.*description*", "setup.license*", "setup.author*", "setup.maintainer*",
           setup.keywords, setup.classifiers, "setup.*url*", setup.platforms]
        package.json:
          [version, description, keywords, author, contributors, maintainers, license, homepage, repository, bugs,
           funding, publishConfig]
        # The version, the description, the authors and the like are not here, because cargo compiles them in.
        Cargo.toml:
          [package.keywords, package.categories, package.documentation, package.publish, package.metadata.docs.rs,
           package.metadata.release, workspace.package.keywords, workspace.package.categories,
           workspace.metadata.release, badges]
      locks: [uv.lock, Cargo.lock, package-lock.json, npm-shrinkwrap.json]
      read_by:
        [pip, uv, poetry, hatch, hatchling, flit, pdm, setuptools, twine, single_source, npm, pnpm, yarn, yargs, meow,
         read-pkg, read-pkg-up, read-package-up, pkginfo, "@oclif"]
      mentions: 'importlib[._]metadata|importlib import [\w\s,(]*metadata|pkg_resources|-m\W+build\b|npm_package_'
      stages: [affected-tests]

    # What goes into the files that are published, and not into an installation from the checkout.
    distributions:
      keys:
        pyproject.toml: [tool.flit.sdist, tool.hatch.build.targets.sdist]
        setup.cfg: [bdist_wheel, sdist]
      read_by: [pip, uv, hatch, hatchling, flit, flit_core, setuptools]
      mentions: '-m\W+build\b|\bsdist\b'
      stages: [affected-tests]

    linters:
      files:
        [ruff.toml, .ruff.toml, .flake8, .pylintrc, pylintrc, .isort.cfg, .style.yapf, .pydocstyle, .bandit,
         .codespellrc, "*typos.toml", ".yamllint*", ".markdownlint*", .shellcheckrc, ".eslintrc*", .eslintignore,
         "eslint.config.*", ".stylelintrc*", biome.json, biome.jsonc, "*rustfmt.toml", "*clippy.toml", ".golangci.*"]
      keys:
        pyproject.toml:
          [tool.ruff, tool.black, tool.isort, tool.flake8, tool.pylint, tool.yapf, tool.autopep8, tool.autoflake,
           tool.docformatter, tool.pydocstyle, tool.pydoclint, tool.numpydoc_validation, tool.interrogate, tool.bandit,
           tool.vulture, tool.deptry, tool.importlinter, tool.slotscheck, tool.codespell, tool.typos, tool.doc8,
           tool.rstcheck, tool.mdformat, tool.pyproject-fmt, tool.repo-review, dependency-groups.lint,
           project.optional-dependencies.lint, tool.poetry.group.lint, tool.hatch.envs.lint]
        setup.cfg: &ini-linters
          ["flake8*", isort, "tool:isort", pycodestyle, pep8, pydocstyle, "pylint*", yapf, codespell, doc8]
        tox.ini: *ini-linters
        package.json: [eslintConfig, eslintIgnore, stylelint, scripts.lint]
      read_by:
        [ruff, black, isort, flake8, pylint, yapf, autopep8, autoflake, docformatter, pycodestyle, pep8, pydocstyle,
         pydoclint, numpydoc, interrogate, bandit, vulture, deptry, importlinter, lint-imports, slotscheck, codespell,
         typos, doc8, rstcheck, mdformat, yamllint, markdownlint, shellcheck, eslint, stylelint, biome, rustfmt, clippy,
         golangci-lint]
      stages: [package-lint, affected-tests]

    type-checkers:
      files: [mypy.ini, .mypy.ini, pyrightconfig.json, pyrefly.toml, ty.toml, requirements/typing.*, requirements/mypy.*]
      keys:
        pyproject.toml:
          [tool.mypy, tool.pydantic-mypy, tool.django-stubs, tool.pyright, tool.basedpyright, tool.pyrefly, tool.ty,
           tool.pytype, dependency-groups.typing, dependency-groups.mypy, dependency-groups.pyright,
           dependency-groups.pyrefly, dependency-groups.ty]
        setup.cfg: ["mypy*"]
      read_by: [mypy, pyright, basedpyright, pyrefly, ty, pytype]
      stages: [package-typecheck, affected-tests]

    commit-hooks:
      files:
        [.pre-commit-config.yaml, .pre-commit-config.yml, "lefthook.y*ml", ".lintstagedrc*", ".commitlintrc*",
         requirements/lint.*, requirements-lint.*, lint-requirements.*]
      keys:
        pyproject.toml: [dependency-groups.pre-commit]
        package.json: [lint-staged, commitlint]
      read_by: [pre-commit, pre_commit, prek, lefthook, lint-staged, commitlint]
      stages: [package-lint, affected-tests]

    releases:
      files: [towncrier.toml, .bumpversion.cfg, .bumpversion.toml, tbump.toml, cliff.toml, ".releaserc*", ".goreleaser.y*ml"]
      keys:
        pyproject.toml:
          [tool.towncrier, tool.scriv, tool.git-cliff, tool.bumpversion, tool.bumpver, tool.tbump, tool.commitizen,
           tool.semantic_release, tool.cibuildwheel, tool.check-manifest, tool.check-sdist, tool.check-wheel-contents,
           tool.gha-update, dependency-groups.gha-update, dependency-groups.release]
        setup.cfg: ["bumpversion*", check-manifest, zest.releaser]
      read_by: [towncrier, scriv, git-cliff, bumpversion, bumpver, tbump, commitizen, cibuildwheel, check-manifest]
      stages: [affected-tests]

    docs:
      files:
        ["mkdocs.y*ml", "doc*/*requirements*.txt", "doc*/*requirements*.in", "doc*/Makefile", requirements/doc.*,
         requirements/docs.*, "requirements[-_]doc.*", "requirements[-_]docs.*", "doc[-_]requirements.*",
         "docs[-_]requirements.*", "!docker*/**"]
      keys:
        pyproject.toml:
          [project.optional-dependencies.doc, project.optional-dependencies.docs, dependency-groups.doc,
           dependency-groups.docs, "dependency-groups.docs-*", tool.poetry.group.docs, tool.hatch.envs.docs]
        setup.cfg: [options.extras_require.doc, options.extras_require.docs, build_sphinx]
      read_by: [sphinx, sphinx-build, mkdocs]
      stages: [docs, affected-tests]

    # The environments that do not run the tests, and how tox installs the package and chooses among them.
    tox:
      keys:
        tox.ini:
          ["testenv:doc", "testenv:docs*", "testenv:lint*", "testenv:style", "testenv:format*", "testenv:fix*",
           "testenv:pre-commit*", "testenv:flake8", "testenv:ruff", "testenv:black", "testenv:isort", "testenv:pylint",
           "testenv:type*", "testenv:typing*", "testenv:mypy*", "testenv:pyright", "testenv:.pkg*", "testenv:pkg*",
           "testenv:packag*", "testenv:build", "testenv:twine*", "testenv:manifest", "testenv:release*",
           "testenv:publish*", "testenv:changelog*", "testenv:update*", pkgenv, gh, gh-actions, "testenv*.description",
           "testenv*.package", "testenv*.wheel_build_env", "testenv*.use*develop", "testenv*.skip_install",
           "tox.env*list", "tox.min*version",
           "tox.isolated_build*", tox.skipsdist, tox.no_package, tox.requires, tox.skip_missing_interpreters, tox.labels]
        pyproject.toml:
          ["tool.tox.env.docs*", "tool.tox.env.lint*", tool.tox.env.style, "tool.tox.env.format*", "tool.tox.env.fix*",
           "tool.tox.env.type*", "tool.tox.env.typing*", "tool.tox.env.pkg*", "tool.tox.env.release*",
           "tool.tox.env.update*", "tool.tox.env.*.description", tool.tox.env_pkg_base, tool.tox.env_list,
           tool.tox.requires, tool.tox.env_run_base.description, tool.tox.env_run_base.package,
           tool.tox.env_run_base.wheel_build_env]
      read_by: [tox]
      stages: [affected-tests]

    # What only the CI system acts on. A step's command, its variables and its folder are not among these.
    ci:
      keys:
        ".github/workflows/*":
          [name, run-name, "on", permissions, concurrency, "jobs.*.name", "jobs.*.runs-on", "jobs.*.needs", "jobs.*.if",
           "jobs.*.permissions", "jobs.*.concurrency", "jobs.*.timeout-minutes", "jobs.*.environment", "jobs.*.outputs",
           "jobs.*.uses", "jobs.*.strategy.fail-fast", "jobs.*.strategy.max-parallel", "jobs.*.strategy.matrix.os",
           "jobs.*.strategy.matrix.python*", "jobs.*.strategy.matrix.node*", "jobs.*.strategy.matrix.exclude",
           "jobs.*.strategy.matrix.include.name", "jobs.*.strategy.matrix.include.os",
           "jobs.*.strategy.matrix.include.python*", "jobs.*.strategy.matrix.include.node*", "jobs.*.steps.name",
           "jobs.*.steps.id", "jobs.*.steps.uses", "jobs.*.steps.with", "jobs.*.steps.timeout-minutes"]
        ".github/actions/**": [name, description, runs.steps.name, runs.steps.uses]
        .gitlab-ci.yml: [stages, workflow.rules, "*.stage", "*.tags", "*.cache", "*.artifacts", "*.interruptible", "*.timeout"]
        .circleci/config.yml: [orbs]
      read_by: [actionlint, zizmor]

    # Workflows that go by these names, unless gate finds a test command in them.
    other-workflows:
      files:
        [".github/workflows/*publish*", ".github/workflows/*release*", ".github/workflows/*pypi*",
         ".github/workflows/*docs*", ".github/workflows/*lint*", ".github/workflows/pre-commit*",
         ".github/workflows/codeql*", ".github/workflows/zizmor*", ".github/workflows/scorecard*",
         ".github/workflows/stale*", ".github/workflows/lock*", ".github/workflows/label*"]
      read_by: [actionlint, zizmor]
      stages: [workflow-checks]

    # These only say how the tests are started, and a trace belongs to one command in one environment anyway.
    launchers:
      past: true
      files:
        [.github/workflows/, .github/actions/, .gitlab-ci.yml, .gitlab/ci/, .circleci/, .buildkite/, .travis.yml,
         azure-pipelines.yml, Jenkinsfile, noxfile.py, tox.toml, Dockerfile, .dockerignore]
      keys:
        tox.ini: [tox, "testenv*"]
        pyproject.toml: [tool.tox, tool.hatch.envs]
