"""Which packages are installed in the node_modules folders that a command can reach."""

from collections.abc import Sequence

from gate.languages.toolchain import Machine, Toolchain, listing
from gate.ledger.state import content_of
from gate.model import paths
from gate.model.command import Command


class NodeToolchain(Toolchain):
    def installed(self, machine: Machine, command: Command, sites: Sequence[str] | None = None) -> Sequence[object]:
        """Each entry's name, and the content of the files in which a package manager notes what it installed."""
        settings = machine.config.baseline
        listings = []
        for home in paths.upwards(command.folder):
            for name in settings.linked:
                folder = machine.root / home / name
                entries = [entry for entry in listing(folder) if entry != ".bin" and entry not in settings.unlinked]
                listings.append([(entry, content_of(folder / entry)) for entry in entries])
        return listings
