"""Keeps the caches of functools, Django and Jinja from hiding what a test depends on.

They compute a value or load a template for the first test that needs it, and later tests get the result without
opening a file or calling the project's code. The caches stay as they are; only the trace is corrected.
"""

from __future__ import annotations

import functools
from functools import _CacheInfo, _lru_cache_wrapper
from functools import update_wrapper as original_update_wrapper
from types import FrameType
from typing import Any

from _gate_imports import when_imported
from _gate_originals import real
from _gate_paths import is_the_projects, module_name, module_path
from _gate_probes import OPENED, FunctionProbe
from _gate_recorder import ONLY_LASTING, Recorder

__builtins__ = real.builtins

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
def watch(recorder: Recorder) -> None:
    _watch_functools(recorder)
    for module, names in _CACHE_FILLERS.items():
        when_imported(module, functools.partial(_mark_as_lasting, recorder, names))
    when_imported("django.utils.functional", functools.partial(_watch_cached_properties, recorder))
    when_imported("django.template.loaders.cached", functools.partial(_watch_django_templates, recorder))
    when_imported("jinja2.environment", functools.partial(_watch_jinja_templates, recorder))


def _watch_functools(recorder: Recorder) -> None:
    """Follows whatever a functools cache wraps, however the cache is applied.

    A function with a probe only needs it marked. A lambda, a partial or a class has none, and is wrapped instead.
    """
    original_cached_property = functools.cached_property.__init__

    # lru_cache and cache pass each wrapper that they make to this function.
    def update_wrapper(wrapper: Any, wrapped: Any, *args: Any, **options: Any) -> Any:
        is_cache = type(wrapper) is _lru_cache_wrapper and module_name(real.getframe(1)) == "functools"
        if is_cache and not _mark_as_keeping(wrapped) and _is_called_by_project(real.getframe()):
            parameters = wrapper.cache_parameters
            wrapper = type(wrapper)(_lasting(recorder, wrapped), cache_info_type=_CacheInfo, **parameters())
            wrapper.cache_parameters = parameters
        return original_update_wrapper(wrapper, wrapped, *args, **options)

    def cached_property(self: Any, func: Any) -> None:
        original_cached_property(self, func)
        if not _mark_as_keeping(func) and _is_called_by_project(real.getframe()):
            self.func = _lasting(recorder, func)

    functools.update_wrapper = original_update_wrapper(update_wrapper, original_update_wrapper)
    functools.cached_property.__init__ = cached_property  # type: ignore[method-assign]


def _mark_as_keeping(function: object) -> bool:
    """Returns whether the function has a probe."""
    for constant in getattr(getattr(function, "__code__", None), "co_consts", ()):
        if type(constant) is FunctionProbe:
            constant.mark_as_keeping()
            return True
    return False


def _is_called_by_project(frame: FrameType | None) -> bool:
    while frame is not None and module_name(frame) in ("functools", __name__):
        frame = frame.f_back
    return is_the_projects(frame)


def _mark_as_lasting(recorder: Recorder, names: list[str], module: Any) -> None:
    for name in names:
        class_name, _, function_name = name.rpartition(".")
        owner = getattr(module, class_name, None) if class_name else module
        if hasattr(owner, function_name):  # Not every version of Django has each of them.
            setattr(owner, function_name, _lasting(recorder, getattr(owner, function_name)))


def _lasting(recorder: Recorder, function: Any) -> Any:
    def fill_cache(*args: Any, **options: Any) -> Any:
        recorder.begin_keeping(ONLY_LASTING, real.getframe())
        return function(*args, **options)

    return original_update_wrapper(fill_cache, function)


def _watch_cached_properties(recorder: Recorder, module: Any) -> None:
    """Django has a `cached_property` of its own. Only the project's uses of it matter."""
    original = module.cached_property.__init__

    def initialise(self: Any, func: Any, *args: Any, **options: Any) -> None:
        code = getattr(func, "__code__", None)
        needs_wrapping = code is not None and not _mark_as_keeping(func) and module_path(code.co_filename) is not None
        original(self, _lasting(recorder, func) if needs_wrapping else func, *args, **options)

    module.cached_property.__init__ = initialise


def _watch_django_templates(recorder: Recorder, module: Any) -> None:
    original = module.Loader.get_template

    @functools.wraps(original)
    def get_template(*args: Any, **options: Any) -> Any:
        template = original(*args, **options)
        _count_as_opened(recorder, template.origin.name)
        return template

    module.Loader.get_template = get_template


def _watch_jinja_templates(recorder: Recorder, module: Any) -> None:
    original = module.Environment._load_template

    @functools.wraps(original)
    def load_template(*args: Any, **options: Any) -> Any:
        template = original(*args, **options)
        _count_as_opened(recorder, template.filename)
        return template

    module.Environment._load_template = load_template


def _count_as_opened(recorder: Recorder, file: object) -> None:
    """A template that was made from a string has no file, or a name such as `<template>`."""
    if isinstance(file, str) and not file.startswith("<"):
        path = module_path(file)
        if path is not None:
            recorder.touch(path, OPENED)
