"""Fills the HTML templates in templates/. Every value is escaped, so a template cannot forget to do it."""

import jinja2

from gate.render import escape


def _printable(value: object) -> object:
    """Write control characters as escapes. Jinja escapes the markup afterwards."""
    is_markup = hasattr(value, "__html__")  # the output of a macro
    return escape.text(value) if isinstance(value, str) and not is_markup else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gate.render"),
    autoescape=True,
    finalize=_printable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: object) -> str:
    """The page in ASCII, so that it is the same whatever the encoding of the stream that it is written to."""
    page = _TEMPLATES.get_template(template).render(values)
    return page.encode("ascii", "xmlcharrefreplace").decode() + "\n"
