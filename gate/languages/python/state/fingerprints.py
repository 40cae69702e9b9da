"""Identifies a write by the code that decides what it writes and when, so that an edit beside it does not count."""

import ast

from gate.languages.python.state.effects import Effect
from gate.languages.python.state.scopes import Module, Reference, Scope, Step, assignments

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


class Fingerprints:
    """Those of the effects in one scope."""

    def __init__(self, scope: Scope, module: Module) -> None:
        self._scope = scope
        self._module = module
        self._jumps = [step for step in scope.steps if isinstance(step.node, _JUMPS)]
        self._positions = {step: position for position, step in enumerate(scope.steps)}
        self._setters: dict[str, list[Step]] = {}
        self._class_attributes: dict[Step, list[Step]] = {}
        for step in scope.steps:
            for name in _names_set_by(step, scope):
                self._setters.setdefault(name, []).append(step)
            if step.parent and isinstance(step.parent.node, ast.ClassDef) and any(assignments(step.node)):
                self._class_attributes.setdefault(step.parent, []).append(step)

    def of(self, effect: Effect) -> tuple[object, ...]:
        """Covers the statement, the conditions around it, the jumps before it, and what sets the names in those.

        A class comes with its attributes, since a registry may file it under one of them.
        """
        jumps = [jump for jump in self._jumps if jump.line < effect.step.line]
        pending = [effect.step, *self._class_attributes.get(effect.step, ())]
        pending += [jump.parent for jump in jumps if jump.parent]
        relevant: set[Step] = set()
        names: set[str] = set()
        while pending:
            step = pending.pop()
            if step not in relevant:
                relevant.add(step)
                pending += step.enclosing()
                pending += [setter for name in step.names - names for setter in self._setters.get(name, ())]
                names |= step.names
        code = [step.code for step in sorted(relevant, key=self._positions.__getitem__)]
        if self._scope.function is not None:  # What the written object starts as is no part of the write.
            names -= set(effect.target.parts[:1]) - self._scope.locals.keys()
        values = [ast.dump(value) for name in sorted(names) for value in self._values(name)]
        return (effect.action, effect.target, len(jumps), *code, *values)

    def _values(self, name: str) -> list[ast.expr]:
        """They include a parameter's default, and the value of one of the module's constants."""
        if name in self._scope.locals:
            return [value for value in self._scope.locals[name] if not isinstance(value, Reference)]
        return self._module.variables.get(name, [])


def _names_set_by(step: Step, scope: Scope) -> set[str]:
    """A function may also fill a local object, by assigning to a part of it or by calling its methods."""
    if scope.function is None:
        return {target.id for target, _ in assignments(step.node) if isinstance(target, ast.Name)}
    changed = [node for node in step.nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    if isinstance(step.node, ast.Expr) and isinstance(step.node.value, ast.Call):
        called = step.node.value.func
        if not (isinstance(called, ast.Attribute) and called.attr.startswith("assert")):
            changed.append(called)
    names = set()
    for node in changed:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            names.add(node.id)
    return names & scope.locals.keys()
