"""The files and modules that pyproject.toml, setup.cfg and setup.py name, where a list of keys cannot express it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gate.discovery.files import Files
from gate.formats import documents
from gate.languages.python.packaging import backends
from gate.languages.python.packaging.setup_script import SetupScript, is_prose
from gate.model import paths
from gate.model.packaging import Reference

# Patterns for the part of a module that a build reads.
_DOCSTRING = r"""\A(?:\xef\xbb\xbf)?(?:\s*#.*\n)*\s*[rRuU]?['"]"""
_VERSION_LINE = r"(?im)^(__version__|VERSION)\b.*"
_METADATA_LINE = r"(?im)^.*(__\w+__\s*[:=]|version).*"

# Unless one of these keys says otherwise, the backend looks for a module with the project's name.
_KEYS_THAT_CHOOSE_MODULES = {
    "hatchling": tuple(
        f"tool.hatch.build.{target}{key}"
        for target in ("", "targets.wheel.")
        for key in ("packages", "include", "only-include", "force-include", "bypass-selection")
    ),
    "flit_core": ("tool.flit.module",),
    "poetry": ("tool.poetry.packages", "tool.poetry.include"),
    "uv_build": ("tool.uv.build-backend.module-name", "tool.uv.build-backend.module-root"),
}


@dataclass(frozen=True)
class _Layout:
    """Where a package's modules may be."""

    folder: str
    roots: Sequence[str]  # from that folder

    def stems(self, module: str) -> list[str]:
        """The module's possible paths, without a suffix."""
        relative = module.replace(".", "/")
        return [paths.join(self.folder, paths.join(root, relative)) for root in dict.fromkeys(self.roots)]

    def module(self, key: str, name: str) -> Reference:
        return Reference(key, name, _folders_or_files(self.stems(name)))

    def attribute(self, key: str, dotted_name: str) -> Reference:
        module, _, name = dotted_name.rpartition(".")
        defines = rf"(?m)^.*(\b{re.escape(name)}\b|import \*|def __getattr__).*"
        return Reference(key, dotted_name, _source_files(self.stems(module)), is_read=True, defines=defines)


def in_pyproject(files: Files, path: str) -> Iterator[Reference]:
    data, folder = files.parse("toml", path), paths.parent(path)
    yield from _for_setuptools(documents.at(data, "tool", "setuptools"), folder)
    yield from _poetry_packages(data, folder)
    yield from _readme_fragments(data, folder)
    yield from _version_files(data, folder)
    if not backends.is_never_built(data):
        yield from _implied_module(data, folder)


def _for_setuptools(settings: Any, folder: str) -> Iterator[Reference]:
    layout = _Layout(folder, ["", "src", *documents.texts(documents.at(settings, "package-dir"))])
    for name, directive in documents.mapping(documents.at(settings, "dynamic")).items():
        for attribute in documents.strings(directive, ("attr",)):
            yield layout.attribute(f"tool.setuptools.dynamic.{name}", attribute)
    for package in documents.texts(_as_list(documents.at(settings, "packages"))):
        yield layout.module("tool.setuptools.packages", package)
    for module in documents.strings(settings, ("py-modules",)):
        yield layout.module("tool.setuptools.py-modules", module)


def _poetry_packages(data: Any, folder: str) -> Iterator[Reference]:
    for entry in _as_list(documents.at(data, "tool", "poetry", "packages")):
        included = documents.at(entry, "include")
        if isinstance(included, str):
            pattern = paths.join(str(entry.get("from", "")), included)
            yield Reference("tool.poetry.packages", pattern, (paths.join(folder, pattern),), must_exist=True)


def _readme_fragments(data: Any, folder: str) -> Iterator[Reference]:
    for fragments in documents.lookup(data, "tool.hatch.metadata.hooks.fancy-pypi-readme.fragments"):
        for fragment in _as_list(fragments):
            for name in documents.strings(fragment, ("path",)):
                yield Reference("readme fragment", name, (paths.join(folder, name),), must_exist=True)


def _version_files(data: Any, folder: str) -> Iterator[Reference]:
    for key in ("tool.hatch.version", "tool.pdm.version"):
        for settings in map(documents.mapping, documents.lookup(data, key)):
            written = settings.get("path")
            if isinstance(written, str):
                is_usual = settings.get("source", "regex") in ("regex", "file") and "pattern" not in settings
                defines = _VERSION_LINE if is_usual else None
                candidates = (paths.join(folder, written),)
                yield Reference(f"{key}.path", written, candidates, must_exist=True, is_read=True, defines=defines)


def _implied_module(data: Any, folder: str) -> Iterator[Reference]:
    """The one module that the backend finds by name."""
    backend = str(documents.at(data, "build-system", "build-backend")).partition(".")[0]
    if backend not in _KEYS_THAT_CHOOSE_MODULES:
        return
    is_flit = backend == "flit_core"
    if is_flit and (modules := documents.strings(data, ("tool.flit.module.name",))):
        key = "tool.flit.module.name"
    elif any(documents.lookup(data, key) for key in _KEYS_THAT_CHOOSE_MODULES[backend]):
        return
    else:
        key = "project.name"
        names = documents.strings(data, ("project.name", "tool.poetry.name"))
        modules = [re.sub(r"[-_.]+", "_", name) for name in names[:1]]

    layout = _Layout(folder, ["", "src"])
    read_from_module = documents.strings(data, ("project.dynamic",)) if is_flit else []
    for module in modules:
        stems = [stem for spelling in dict.fromkeys([module, module.lower()]) for stem in layout.stems(spelling)]
        yield Reference(key, f"the module {module}", _folders_or_files(stems))
        if "version" in read_from_module:
            yield layout.attribute("dynamic version", f"{module}.__version__")
        if "description" in read_from_module:
            written = f"the docstring of {module}"
            yield Reference("dynamic description", written, _source_files(stems), is_read=True, defines=_DOCSTRING)


def in_setup_cfg(files: Files, path: str) -> Iterator[Reference]:
    data, folder = files.parse("ini", path), paths.parent(path)
    package_dirs = _split_list(documents.mapping(documents.at(data, "options")).get("package_dir", ""))
    roots = ["", *(entry.rpartition("=")[2].strip() for entry in package_dirs)]
    for section in ("metadata", "options", "options.extras_require"):
        for key, value in documents.mapping(documents.at(data, section)).items():
            directive, _, argument = value.strip().partition(":")
            if directive == "attr":
                yield _Layout(folder, [*roots, "src"]).attribute(key, argument.strip())
            elif directive == "file":
                for name in _split_list(argument):
                    yield Reference(
                        key,
                        name,
                        (paths.join(folder, name),),
                        must_exist=True,
                        is_read=key.replace("-", "_") != "long_description",
                        lists_dependencies=key == "install_requires" or section == "options.extras_require",
                    )
            elif key in ("license_file", "license_files", "scripts"):
                for name in _split_list(value):
                    yield Reference(key, name, (paths.join(folder, name),))
            elif key in ("packages", "py_modules") and not directive.startswith("find"):
                for name in _split_list(value):
                    yield _Layout(folder, roots).module(key, name)


def in_setup_py(files: Files, path: str) -> Iterator[Reference]:
    script, folder = SetupScript(files, path), paths.parent(path)
    extras = [value for values in script.table("extras_require").values() for value in values]
    dependencies = [*script.argument("install_requires"), *extras]
    dependency_files = {value.text if value.is_file else value.path for value in dependencies} - {path}
    for written in sorted(script.opened()):
        file = paths.join(folder, written)
        if file not in dependency_files and file != path:
            # A readme is only copied, and only the version and the like are taken from a module.
            defines = _METADATA_LINE if written.endswith("__init__.py") else None
            yield Reference("code", written, (file,), is_read=not is_prose(file), defines=defines)
    for file in sorted(dependency_files):
        yield Reference("code", paths.relative(file, folder), (file,), is_read=True, lists_dependencies=True)
    for module in sorted(script.imported()):
        stems = _Layout(folder, [""]).stems(module)
        yield Reference("code", f"the module {module}", _source_files(stems), is_read=True)
    package_dirs = [value.text for values in script.table("package_dir").values() for value in values]
    layout = _Layout(folder, ["", *package_dirs])
    for key in ("packages", "py_modules"):
        for value in script.argument(key):
            if value.is_certain and not value.is_file:
                yield layout.module(key, value.text)


def _folders_or_files(stems: list[str]) -> tuple[str, ...]:
    return (*stems, *(f"{stem}.py" for stem in stems))


def _source_files(stems: list[str]) -> tuple[str, ...]:
    return tuple(source for stem in stems for source in (paths.join(stem, "__init__.py"), f"{stem}.py"))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _split_list(value: str) -> list[str]:
    """setup.cfg separates entries with commas or line breaks."""
    return [entry.strip() for entry in re.split(r"[,\n]", value) if entry.strip()]
