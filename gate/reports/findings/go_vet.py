"""`go vet -json`: by package, then by analyser."""

import re
from collections.abc import Iterator
from typing import Any

from gate.model.remark import Remark
from gate.reports import data


def recognises(document: Any) -> bool:
    """A clean package is {}, which by itself could be anything."""
    packages = document.values() if isinstance(document, dict) else ()
    found = (one for package in packages if isinstance(package, dict) for one in package.values())
    return any(data.at(data.first(one), "posn") or data.at(one, "error") for one in found)


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    seen = set()  # a package and its tests repeat each other
    for document in data.records(list(documents), "packages"):
        for analysers in data.records(list(document.values()), "packages"):
            for name, found in analysers.items():
                if error := data.at(found, "error"):
                    raise data.Misshapen(f"the analyser {name} failed: {data.words(error)}")
                for one in data.records(found, "diagnostics"):
                    position, message = data.words(one.get("posn")), data.words(one.get("message"))
                    path, *numbers = re.split(r":(?=\d)", position)
                    if (position, message) not in seen:
                        seen.add((position, message))
                        yield Remark(message, path, data.line_number(data.first(numbers)), "error", "go-vet", name)
