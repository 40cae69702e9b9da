"""Linking Python files into a graph, over the union of the base and the head."""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatchcase

from gate.engine.radius import is_prose
from gate.formats import documents
from gate.graph.links import Links, Project, programs, spawners
from gate.graph.python.facts import Facts
from gate.graph.python.modules import Modules
from gate.graph.python.pytest_settings import Suite
from gate.ledger.cache import digest
from gate.model import paths
from gate.model.plan import Graph

_ENTRY_POINTS, _DECLARED, _PREFIX = programs("python"), "\0declared entry points", "\0prefix "


class Builder(Links):
    def __init__(self, project: Project, facts: dict[str, list[Facts]], suites: Collection[Suite]) -> None:
        super().__init__(project)
        self.facts, self.settings = facts, project.config.radius.python
        self.importable = {paths.parent(path) for path in facts if paths.name(path) == "__init__.py"}
        steady = {f for f in self.importable if all(paths.join(f, "__init__.py") in side for side in self.sides)}
        roots = {
            paths.join(package.folder, root) for package in project.packages for root in ("", *self.settings.roots)
        }
        roots.update(folder for suite in suites for folder in suite.pythonpath)
        self.modules = Modules(facts, steady, roots, anywhere=any(self._has(path, "sys.path") for path in facts))
        self.folders: dict[str, list[str]] = defaultdict(list)
        for folder in {folder for side in self.sides for folder in side.all_folders} - {""}:
            self.folders[paths.name(folder)].append(folder)
        self.doctests: set[str] = set()
        self.collectable: set[str] = set()
        self.configs = {suite.config for suite in suites if suite.config}
        self.prefixes: set[str] = set()
        self.texts: set[str] = set()
        self.by_a_word: dict[str, set[str]] = defaultdict(set)  # the modules that one word in a file may name

    def collect(self, suite: Suite) -> frozenset[str]:
        """The suite's test files, each made to depend on what pytest loads for it."""
        conftests = [path for path in self.named["conftest.py"] if path in self.facts]
        skipped = [paths.join(paths.parent(c), entry) for c in conftests for entry in self.facts[c][-1].ignores]
        session = f"\0session of {digest(suite)}"
        found = set()
        for folder, names in self.listing.items():
            visited = suite.visits(folder)
            if not (visited or any(paths.parent(root) == folder for root in suite.roots)):
                continue
            above = [c for c in conftests if paths.within(folder, paths.parent(c))]
            custom = any(self._has(conftest, "collector") for conftest in above)
            self.link(session, (c for c in above if self._has(c, "session")))
            for path in (f"{folder}/{name}" if folder else name for name in names):
                if path not in suite.roots and (not visited or suite.ignores(path) or _listed(path, skipped)):
                    continue
                if self._admit(path, suite, custom):
                    found.add(path)
                    self.link(path, [session, *above])
        self.link(
            session,
            (file for name in (*suite.modules, *self._declared("pytest11")) for file in self.modules.resolve(name, "")),
        )
        return frozenset(found)

    def finish(self, read_texts: Callable[[set[str]], Mapping[str, Facts]]) -> Graph:
        for path, versions in self.facts.items():
            self.link(path, self._implied(path))
            for facts in versions:
                self._add(path, facts)
            self._check(path)
        self._link_texts(read_texts)
        self._link_namesakes()
        self.link(_DECLARED, (file for name in self._declared("") for file in self.modules.resolve(name, "")))
        runnable = (path for path in self.facts if path.endswith("/__main__.py") or self._has(path, "main"))
        self.link(_ENTRY_POINTS, [_DECLARED, *(path for path in runnable if self._is_loadable(path))])
        loadable = sorted(filter(self._is_loadable, self.facts))
        for prefix in self.prefixes:
            start, end = bisect.bisect_left(loadable, prefix), bisect.bisect_left(loadable, prefix + "\U0010ffff")
            self.link(_PREFIX + prefix, loadable[start:end])
        for side in (self.project.change.before, self.project.change.after):
            self._follow_links(side.links)
        guessed = {file for files in self.by_a_word.values() for file in files if not self.dependents.get(file)}
        for path, files in self.by_a_word.items():
            self.link(path, files)
        return Graph(
            dependents=self.dependents,
            modules=frozenset(self.facts),
            tests=frozenset(self.tests),
            doctests=frozenset(self.doctests),
            collectable=frozenset(self.collectable),
            importable=frozenset(self.importable),
            settings=frozenset(self.configs),
            words=frozenset(text for one in self.facts.values() for text in one[-1].strings if text.isupper()),
            guessed=frozenset(guessed - self.tests),
            flaws=self.flaws,
        )

    def _admit(self, path: str, suite: Suite, custom: bool) -> bool:
        if suite.names_a_test(path):
            if path not in self.facts:
                self.texts.add(path)
        elif path.endswith(".py") and suite.doctest_modules and self._has(path, "doctest"):
            self.doctests.add(path)
        elif custom and path not in self.facts:
            self.collectable.add(path)
            self._depend_on_prefix(path, "")
        else:
            return False
        self.tests.add(path)
        return True

    def _link_texts(self, read: Callable[[set[str]], Mapping[str, Facts]]) -> None:
        """Doctests, and files that code names, may name modules in their turn."""
        change = self.project.change
        blobs = {
            (path, side.files[path]) for path in self.texts for side in (change.before, change.after) if path in side
        }
        known = read({blob for _, blob in blobs})
        for path, blob in blobs:
            self.link(path, (file for name in known[blob].strings for file in self.modules.resolve(name, path)))

    def _link_namesakes(self) -> None:
        """Outside packages, pytest cannot import two test files of one name."""
        change = self.project.change
        for path in (path for path in change.paths if path in self.tests and path not in change.before):
            for other in self.named[paths.name(path)]:
                if other in self.tests:
                    self.link(other, [path])

    def _implied(self, path: str) -> Iterable[str]:
        """The __init__ files above a module, and its stub, which lazy loaders read."""
        inits = (f"{folder}/__init__.py".lstrip("/") for folder in paths.ancestors(path))
        return (file for file in (*inits, path + "i") if file in self.facts)

    def _add(self, path: str, facts: Facts) -> None:
        resolve = self.modules.resolve
        for names in (facts.imports, facts.mentions, [name for name in facts.strings if "." in name]):
            self.link(path, {file for name in names for file in resolve(name, path)})
        self.by_a_word[path].update(file for name in facts.strings if "." not in name for file in resolve(name, path))
        if path.endswith("__init__.py"):  # __all__ and lazy loaders name submodules without the package
            self.link(path, (file for name in facts.strings for file in resolve("." + name, path)))
        for prefix in facts.prefixes:
            self.link(path, resolve(prefix.rpartition(".")[0], path))
            for stem in self.modules.stems(prefix, path) if prefix else [""]:
                self._depend_on_prefix(path, stem)
        if "package_list" in facts.traits:
            for name in facts.strings:
                for folder in self.modules.package_of(name.partition(".apps.")[0]):
                    self._depend_on_prefix(path, folder + "/")
        named = self._named_files(facts)
        self.texts.update(file for file in named if file not in self.facts)
        self.link(path, [*named, *self._gathered_files(path, facts), *self._gathered_prose(path, facts)])
        if "entry_points" in facts.traits:
            self.link(path, [_DECLARED])
        if "spawns" in facts.traits:
            self._spawn(path, facts, named)

    def _spawn(self, path: str, facts: Facts, named: list[str]) -> None:
        mains = (file for name in facts.strings for file in self.modules.resolve(name + ".__main__", path))
        self.link(path, mains)
        if self._is_test_side(path) or "python" in facts.traits or "test" in paths.name(path):
            self.link(path, [_ENTRY_POINTS, spawners("python")])
        scripts = [*named, *(file for name in facts.strings for file in self.named.get(name, ()))]
        executables = self.project.change.after.executables
        if any(file not in self.facts and (file in executables or file.endswith(".sh")) for file in scripts):
            self._depend_on_prefix(path, "")  # a script that gate cannot read may run anything

    def _named_files(self, facts: Facts) -> list[str]:
        found = (path for text in facts.files for path in self.ending(text))
        return [path for path in found if paths.name(path) not in ("__init__.py", "conftest.py")]

    def _gathered_files(self, path: str, facts: Facts) -> list[str]:
        """Files known by their folder's name and their suffix, as in Path("prompts") / f"{name}.md", or by a glob."""
        globbing = "globs" in facts.traits and self._is_test_side(path)
        suffixes = _suffixes(facts)
        endings = tuple(suffixes if globbing else suffixes - {".py"})
        if not endings:
            return []
        words = {*facts.strings, *(part for text in facts.files for part in text.split("/"))}
        homes = tuple(folder + "/" for word in words for folder in self.folders.get(word, ()))
        if not (homes or globbing):
            return []
        folders = (one for one in self.listing if (one + "/").startswith(homes or ""))
        return [
            paths.join(folder, name) for folder in folders for name in self.listing[folder] if name.endswith(endings)
        ]

    def _gathered_prose(self, path: str, facts: Facts) -> list[str]:
        """Prose needs an edge not to pass for docs: a suffix finds it beside the module, and a listing in a folder."""
        home, endings = paths.parent(path), tuple(_suffixes(facts) - {".py"})
        found = [paths.join(home, name) for name in self.listing[home] if name.endswith(endings)] if endings else []
        if "lists" in facts.traits or "globs" in facts.traits:
            words = {*facts.strings, *(paths.name(text.rstrip("/")) for text in facts.files)}
            found += [file for word in words for folder in self.folders.get(word, ()) for file in self.under(folder)]
        return [file for file in found if file not in self.facts and is_prose(file, self.project.config)]

    def _check(self, path: str) -> None:
        broken = self.note_errors(path, [facts.error or "" for facts in self.facts[path]])
        if not broken and path in self.project.change.after and path.endswith(".py"):
            for name in self.facts[path][-1].imports:
                if stem := self.modules.missing(name, path):
                    self.unresolved.append((path, name, stem))

    def _follow_links(self, links: Mapping[str, str]) -> None:
        for link, target in links.items():
            self.link(link, [target])
            if target not in self.facts and any(paths.within(path, target) for path in self.facts):
                name = paths.name(link)  # a linked folder gives its modules a second name
                for path, versions in self.facts.items():
                    if any(
                        name in module.split(".") for facts in versions for module in (*facts.imports, *facts.mentions)
                    ):
                        self._depend_on_prefix(path, target + "/")
                        self.link(_PREFIX + target + "/", (one for one in self.facts if paths.within(one, target)))

    def _declared(self, group: str) -> set[str]:
        """The modules that the packages' entry points name, in any group that mentions `group`."""
        names: set[str] = set()
        for package in self.project.packages:
            for file, keys in self.settings.entry_keys.items():
                content = self.project.change.after.read(paths.join(package.folder, file)) or b""
                if group.encode() not in content:
                    continue
                try:
                    data = documents.read("auto", file, content)
                except documents.Unreadable:
                    continue
                for text in documents.strings(data, keys):
                    names.update(line.rpartition("=")[2].partition(":")[0].strip() for line in text.splitlines())
            for facts in self.facts.get(paths.join(package.folder, "setup.py"), ()):
                names.update(facts.strings if not group or group in facts.strings else ())
        return names - {""}

    def _depend_on_prefix(self, path: str, stem: str) -> None:
        self.prefixes.add(stem)
        self.link(path, [_PREFIX + stem])

    def _has(self, path: str, trait: str) -> bool:
        return any(trait in facts.traits for facts in self.facts.get(path, ()))

    def _is_test_side(self, path: str) -> bool:
        return path in self.tests or self.project.config.is_test(path)

    def _is_loadable(self, path: str) -> bool:
        """What a computed import may load: not tests, which pytest loads, nor the documentation's own scripts."""
        is_test = path in self.tests and path not in self.doctests
        is_docs = paths.parent(path) not in self.importable and is_prose(path, self.project.config)
        return not (is_test or is_docs or paths.name(path) == "conftest.py")


def _listed(path: str, patterns: list[str]) -> bool:
    return any(paths.within(path, pattern) or fnmatchcase(path, pattern) for pattern in patterns)


def _suffixes(facts: Facts) -> set[str]:
    return {"." + text.rpartition(".")[2] for text in facts.files if re.search(r"(^|[*}/])\.\w+$", text)}
