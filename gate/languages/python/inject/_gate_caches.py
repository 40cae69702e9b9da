"""Keeps the caches of Django and Jinja from hiding what a test depends on.

They load a template, a translation or a backend for the first test that needs it, and later tests get the result
without opening a file or calling the project's code. The caches stay as they are; only the trace is corrected.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

import _gate_trace
from _gate_imports import when_imported

# Functions whose result Django keeps, by module. Whatever runs or is opened beneath one may matter to any later test.
_CACHE_FILLERS = {
    "django.template.base": ["Template.compile_nodelist"],  # calls the compile functions of the project's tags
    "django.template.engine": ["Engine.get_template_loaders"],
    "django.utils.translation.trans_real": ["DjangoTranslation.__init__"],
    "django.contrib.auth.password_validation": ["get_password_validators"],
    "django.utils.functional": ["SimpleLazyObject._setup"],
    "django.core.cache": ["CacheHandler.create_connection"],
    "django.core.files.storage.handler": ["StorageHandler.create_storage"],
}


@functools.cache  # so that a second call does nothing
def watch(recorder: _gate_trace.Recorder) -> None:
    for module, names in _CACHE_FILLERS.items():
        when_imported(module, functools.partial(_mark_as_lasting, recorder, names))
    when_imported("django.utils.functional", functools.partial(_watch_cached_properties, recorder))
    when_imported("django.template.loaders.cached", functools.partial(_watch_django_templates, recorder))
    when_imported("jinja2.environment", functools.partial(_watch_jinja_templates, recorder))


def _mark_as_lasting(recorder: _gate_trace.Recorder, names: list[str], module: Any) -> None:
    for name in names:
        class_name, _, function_name = name.rpartition(".")
        owner = getattr(module, class_name, None) if class_name else module
        if hasattr(owner, function_name):  # Not every version of Django has each of them.
            setattr(owner, function_name, _lasting(recorder, getattr(owner, function_name)))


def _lasting(recorder: _gate_trace.Recorder, function: Any) -> Any:
    def fill_cache(*args: Any, **options: Any) -> Any:
        recorder.begin_lasting(fill_cache.__code__)
        return function(*args, **options)

    return functools.wraps(function)(fill_cache)


def _watch_cached_properties(recorder: _gate_trace.Recorder, module: Any) -> None:
    """Django has a `cached_property` of its own. Only the project's uses of it matter."""
    original = module.cached_property.__init__

    def initialise(self: Any, func: Any, *args: Any, **options: Any) -> None:
        code = getattr(func, "__code__", None)
        is_the_projects = code is not None and _gate_trace.module_path(code.co_filename) is not None
        original(self, _lasting(recorder, func) if is_the_projects else func, *args, **options)

    module.cached_property.__init__ = initialise


def _watch_django_templates(recorder: _gate_trace.Recorder, module: Any) -> None:
    original = module.Loader.get_template

    @functools.wraps(original)
    def get_template(*args: Any, **options: Any) -> Any:
        template = original(*args, **options)
        _count_as_opened(recorder, template.origin.name)
        return template

    module.Loader.get_template = get_template


def _watch_jinja_templates(recorder: _gate_trace.Recorder, module: Any) -> None:
    original = module.Environment._load_template

    @functools.wraps(original)
    def load_template(*args: Any, **options: Any) -> Any:
        template = original(*args, **options)
        _count_as_opened(recorder, template.filename)
        return template

    module.Environment._load_template = load_template


def _count_as_opened(recorder: _gate_trace.Recorder, file: object) -> None:
    """A template that was made from a string has no file, or a name such as `<template>`."""
    if isinstance(file, str) and not file.startswith("<"):
        path = _gate_trace.module_path(file)
        if path is not None:
            recorder.touch((path, _gate_trace.OPENED), sys._getframe())
