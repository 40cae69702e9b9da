"""Adjusts the options of Django's test runner to a run that nobody attends."""

from __future__ import annotations

from functools import partial
from typing import Any

import _gate_django_databases
import _gate_django_parallel
from _gate_imports import when_imported
from _gate_run import REQUEST
from _gate_unittest_suite import Follower


def watch(follower: Follower) -> None:
    when_imported("django.core.management.commands.test", partial(_watch_the_command, follower))
    when_imported("django.test.runner", _gate_django_parallel.watch)
    if not REQUEST.record:
        when_imported("django.test.runner", partial(_list_without_databases, follower))


def _watch_the_command(follower: Follower, module: Any) -> None:
    original = module.Command.handle

    def handle(command: Any, *labels: str, **options: Any) -> Any:
        if not REQUEST.passive:
            options.update({name: False for name in ("failfast", "pdb") if name in options})
            if options.get("shuffle", False) is None:  # --shuffle without a seed
                options["shuffle"] = REQUEST.seed
            _gate_django_databases.prepare(options)
        with follower.reporting_errors():  # Django prints some errors, such as a failed system check, and exits.
            return original(command, *labels, **options)

    module.Command.handle = handle


def _list_without_databases(follower: Follower, module: Any) -> None:
    """Often the base only has to list its tests, and the migrations may take longer than all the rest."""
    standard = module.DiscoverRunner
    original = standard.get_databases

    def get_databases(runner: Any, suite: Any) -> Any:
        is_final = type(runner).run_tests is standard.run_tests and type(runner).run_suite is standard.run_suite
        if is_final and not follower.loading.has_listed and follower.loading.would_run_nothing(suite):
            follower.loading.select(suite)
            runner.teardown_test_environment()
            raise SystemExit(1 if follower.loading.has_unloadable_files else 0)
        return original(runner, suite)

    standard.get_databases = get_databases
