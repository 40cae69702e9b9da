"""Tables with aligned columns, as lists of lines. The cells must be escaped already."""

from collections.abc import Sequence


def plain(rows: Sequence[Sequence[str]]) -> list[str]:
    return _table(rows, (), "plain")


def markdown(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return _table(rows, headers, "github")


def _table(rows: Sequence[Sequence[str]], headers: Sequence[str], style: str) -> list[str]:
    from tabulate import tabulate  # slow to load, and most commands print no table

    return [line.rstrip() for line in tabulate(rows, headers, tablefmt=style, disable_numparse=True).splitlines()]
