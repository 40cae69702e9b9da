"""Gives a run of Django fresh test databases, without destroying one that gate did not create."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any

from _gate_run import REQUEST

_SERVERS = ("postgresql", "mysql")  # where a test database is known by its name alone


def prepare(options: dict[str, Any]) -> None:
    """`options` are those of the `test` command. The settings are loaded, and no test database exists yet."""
    connections = import_module("django.db").connections.all()
    if options.get("keepdb") and not all(map(_can_be_replaced, connections)):
        return
    for connection in connections:
        test_settings = connection.settings_dict["TEST"]
        if connection.vendor == "sqlite":
            name = connection.creation._get_test_db_name()
            if not connection.creation.is_in_memory_db(name):
                test_settings["NAME"] = os.path.join(REQUEST.folder, os.path.basename(name))
        elif options.get("keepdb") and connection.vendor in _SERVERS:
            # A kept database would have the head's migrations on both sides, and an edited one would never run.
            test_settings["NAME"] = f"{connection.creation._get_test_db_name()}_gate"
            open(_marker(connection), "w").close()
    options["keepdb"] = False
    _answer_for_own_databases(import_module("django.db.backends.base.creation").BaseDatabaseCreation)


def _can_be_replaced(connection: Any) -> bool:
    """A kept test database with a name of its own may hold what no migration makes."""
    if connection.vendor in _SERVERS:
        return not connection.settings_dict["TEST"].get("NAME")
    return connection.vendor in ("sqlite", "unknown")  # The last is that of a project without a database.


def _answer_for_own_databases(creation_class: Any) -> None:
    """Django asks before it replaces a test database. The answer is yes only for one that gate left behind."""
    create, destroy = creation_class.create_test_db, creation_class.destroy_test_db

    def create_test_db(creation: Any, *args: Any, **options: Any) -> Any:
        if os.path.exists(_marker(creation.connection)):
            options["autoclobber"] = True
        _mark_once_created(creation)
        real_name = creation.connection.settings_dict["NAME"]
        try:
            return create(creation, *args, **options)
        except EOFError:
            name = creation._get_test_db_name()
            raise RuntimeError(f"The test database {name} exists. Drop it, or add --noinput to the command.") from None
        except Exception:
            # Django would leave the database behind after a failed migration, and the next check could not start.
            if os.path.exists(_marker(creation.connection)) and creation.connection.settings_dict["NAME"] != real_name:
                creation.destroy_test_db(real_name, verbosity=0)
            raise

    def destroy_test_db(creation: Any, *args: Any, **options: Any) -> Any:
        returned = destroy(creation, *args, **options)
        if os.path.exists(_marker(creation.connection)):
            os.remove(_marker(creation.connection))
        return returned

    creation_class.create_test_db = create_test_db
    creation_class.destroy_test_db = destroy_test_db


def _mark_once_created(creation: Any) -> None:
    """The mark is made before the migrations, which may fail or hang and leave the database behind."""
    create_empty_database = creation._create_test_db

    def create_and_mark(*args: Any, **options: Any) -> Any:
        name = create_empty_database(*args, **options)
        open(_marker(creation.connection), "w").close()
        return name

    creation._create_test_db = create_and_mark


def _marker(connection: Any) -> str:
    """A file that exists while this check owns the connection's test database."""
    return os.path.join(REQUEST.scratch, f"test database {connection.alias}")
