"""Whether the head ran with the dependencies that the change asks for."""

from collections.abc import Iterator

from gate.discovery.packages import canonical
from gate.engine import dependencies
from gate.languages import LANGUAGES
from gate.languages.installed import DependencyCheck
from gate.model.finding import Finding
from gate.workflows.checking.context import Context


def unmet(context: Context) -> Iterator[Finding]:
    """Call this after the runs, since a command may install its own dependencies."""
    session = context.session
    check = DependencyCheck(
        plan=context.plan,
        config=context.config,
        changed=context.changed("dependencies"),
        root=session.repo.root,
        env=session.repo.env,
        scratch=session.scratch,
        interpreter_of=lambda command: context.sides.head().interpreter(command),
    )
    found = [part for language in LANGUAGES for part in language.unmet_dependencies(check)]
    local_packages = {name for package in context.plan.packages for name in package.names}
    unmet_names = {dependency.name for part in found for dependency in (*part.untested, *part.optional)}
    return dependencies.findings(found, {name for name in unmet_names if canonical(name) in local_packages})
