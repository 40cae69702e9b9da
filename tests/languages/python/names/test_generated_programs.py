"""Selection by name against the truth: every test that a random edit of a random program breaks has to be selected."""

import ast
import os
import random
import subprocess
import sys

import pytest
from selection_rig import RecordedProject

MODULES = 4
SEEDS = range(int(os.environ.get("SELECTION_SEEDS", 2)))
EDITS = 80
HEADER = "import dataclasses, enum, functools, inspect, typing\n"


class Generator:
    """Each thing that it defines gives some expressions, all with a number as their value, for later code to use."""

    def __init__(self, rng):
        self.rng = rng
        self.count = 0
        self.exports = []  # (module, name, an expression with {} for the name)

    def program(self):
        files = {"pkg/__init__.py": ""}
        for number in range(MODULES):
            self.module, self.lines, self.usable = f"m{number}", [HEADER], []
            self.imports()
            for _ in range(9):
                self.count += 1
                self.rng.choice(self.KINDS)(self, f"n{self.count}")
            files[f"pkg/{self.module}.py"] = "\n".join(self.lines) + "\n"
        return files

    def imports(self):
        for module, name, template in self.rng.sample(self.exports, min(len(self.exports), 5)):
            statement, spelling = self.rng.choice([
                (f"from .{module} import {name}", name),
                (f"from pkg.{module} import {name} as {name}_{self.module}", f"{name}_{self.module}"),
                (f"from . import {module}", f"{module}.{name}"),
                (f"import pkg.{module}", f"pkg.{module}.{name}"),
                (f"from .{module} import *", name),
            ])  # fmt: skip
            self.lines.append(statement)
            self.usable.append(template.format(spelling))

    def value(self):
        terms = self.rng.sample(self.usable, min(len(self.usable), self.rng.choice([0, 0, 1, 1, 2])))
        return " + ".join([str(self.rng.randint(1, 9)), *terms])

    def define(self, name, source, *templates):
        self.lines.append(source)
        self.usable += [template.format(name) for template in templates]
        self.exports += [(self.module, name, template) for template in templates]

    def constant(self, name):
        self.define(name, f"{name} = {self.value()}", "{}")

    def table(self, name):
        self.define(name, f"{name} = {{'a': {self.value()}}}\n{name}['b'] = {self.value()}", "{}['a']", "{}['b']")

    def guarded(self, name):
        source = f"try:\n    {name} = 8 // ({self.value()})\nexcept ZeroDivisionError:\n    {name} = {self.value()}"
        self.define(name, source, "{}")

    def anonymous(self, name):
        self.define(name, f"{name} = lambda: {self.value()}", "{}()")

    def function(self, name):
        decorator = self.rng.choice(["", "", "@functools.cache\n"])
        source = f'''{decorator}def {name}(x, y: int = {self.value()}):
    """Text."""
    total = {self.value()}
    if x == 0:
        return {self.value()}
    elif x == 1:
        total += y
    for _ in range(x - 1):
        try:
            total += 6 // (x - 3)
        except ZeroDivisionError:
            return {self.value()}
    return total'''
        calls = [f"{{}}({x})" for x in self.rng.sample(range(4), 2)]
        self.define(name, source, *calls, self.rng.choice(["len({}.__doc__)", "len(str(inspect.signature({})))"]))

    def closure(self, name):
        source = f"def make_{name}(x):\n    def inner():\n        return x + {self.value()}\n    return inner"
        self.define(name, f"{source}\n{name} = make_{name}({self.value()})", "{}()")

    def singleton(self, name):
        source = f"_{name} = None\ndef {name}():\n    global _{name}\n    if _{name} is None:\n        _{name} = {self.value()}"
        self.define(name, f"{source}\n    return _{name}", "{}()")

    def plain_class(self, name):
        source = f'''class {name}:
    """Text."""
    size = {self.value()}
    twice = size * 2
    def get(self, y={self.value()}):
        """Text."""
        return self.size + y + {self.value()}
    @functools.cached_property
    def kept(self):
        return {self.value()}
class Sub{name}({name}):
    size = {self.value()}
one_{name} = Sub{name}()'''
        computed = "getattr({}(), 'si' + 'ze'[:2])"
        self.define(name, source, "{}.size", "{}.twice", "{}().get()", computed, "len(dir({}))", "len({}.get.__doc__)")
        self.define(f"one_{name}", "", "{}.get()", "{}.kept", "int(bool({}))")

    def record(self, name):
        header = self.rng.choice([f"@dataclasses.dataclass\nclass {name}:", f"class {name}(typing.NamedTuple):"])
        source = f"{header}\n    x: int = {self.value()}\n    def get(self):\n        return {self.value()}"
        self.define(name, source, "len(repr({}()))", "{}().get()")

    def enumeration(self, name):
        self.define(name, f"class {name}(enum.Enum):\n    A = {self.value()}\n    B = -1", "len({})", "{}['A'].value")

    def registry(self, name):
        source = f"{name} = []\ndef add_{name}(f):\n    {name}.append(f)\n    return f"
        entry = f"@add_{name}\ndef entry_{name}(x={self.value()}):\n    return x"
        self.define(name, f"{source}\n{entry}", "len({})", "{}[0]()")

    def computed(self, name):
        source = f"k_{name} = {self.value()}\ndef {name}(key):\n    return globals()['k_' + key]"
        self.define(name, source, f"{{}}('{name}')")

    KINDS = (constant, constant, table, guarded, anonymous, function, function, closure, singleton, plain_class,
             plain_class, record, enumeration, registry, computed)  # fmt: skip


def with_tests(files, exports, folder):
    """One test for each expression, which expects the value that it has now."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    expressions = [template.format(f"{module}.{name}") for module, name, template in exports]
    imports = f"import inspect\nfrom pkg import {', '.join(f'm{number}' for number in range(MODULES))}\n"
    script = imports + "".join(f"print({expression})\n" for expression in expressions)
    values = subprocess.run(
        [sys.executable, "-B", "-"], input=script, cwd=folder, text=True, capture_output=True, check=True
    )
    tests = {f"test_{module}.py": f"import inspect\nfrom pkg import {module}\n" for module, _, _ in exports}
    for number, (export, expression, value) in enumerate(zip(exports, expressions, values.stdout.split(), strict=True)):
        tests[f"test_{export[0]}.py"] += f"def test_{number}():\n    assert {expression} == {value}\n"
    return files | tests


def mutated(source, rng):
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    names = [node.id for node in nodes if isinstance(node, ast.Name)]
    block = rng.choice([node.body for node in nodes if isinstance(getattr(node, "body", None), list)])
    place = rng.randrange(len(block))
    kind = rng.choice(["constant", "constant", "name", "remove", "add", "add", "swap"])
    if kind == "constant":
        node = rng.choice([node for node in nodes if isinstance(node, ast.Constant) and node.value is not None])
        node.value += "!" if isinstance(node.value, str) else 100
    elif kind == "name":
        rng.choice([node for node in nodes if isinstance(node, ast.Name)]).id = rng.choice(names)
    elif kind == "remove":
        block[place] = ast.Pass()
    elif kind == "swap":
        block.insert(rng.randrange(len(block)), block.pop(place))
    else:
        name = rng.choice([rng.choice(names), rng.choice(["get", "size", "fresh", "__len__", "range", "kept"])])
        additions = [
            f"{name} = 0",
            f"{name}: int = 0",
            f"def {name}(*x):\n    return 0",
            f"from os import sep as {name}",
        ]
        block.insert(place + 1, ast.parse(rng.choice(additions)).body[0])
    return ast.unparse(tree)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_test_that_an_edit_breaks_is_selected(project, seed):
    rng = random.Random(seed)
    generator = Generator(rng)
    sources = generator.program()
    recorded = RecordedProject(project, with_tests(sources, generator.exports, project.home / "values"))
    shares, breaks = [], 0
    for _ in range(EDITS):
        path = f"pkg/m{rng.randrange(MODULES)}.py"
        changes = {path: mutated(sources[path], rng)}
        reach, truth = recorded.reach(changes), recorded.truth(changes)
        assert not recorded.missed(reach, *truth), f"{sources[path]}\n# became\n{changes[path]}"
        shares.append(len(recorded.selected(reach)) / len(recorded.tests))
        breaks += any(truth)
    assert breaks > EDITS / 4
    assert sum(share < 0.5 for share in shares) > EDITS / 4
