"""The frame and the style of gate's HTML pages."""

import html
from collections.abc import Iterable

from gate.render import escape

_STYLE = """
:root { color-scheme: light dark; --ink: #1c2128; --dim: #59636e; --paper: #fff; --card: #f6f8fa; --rule: #d1d9e0;
  --bad: #c4202d; --doubt: #8a5c00; --good: #18753a; --mark: #0b62c9 }
@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --dim: #9da7b3; --paper: #0d1117; --card: #161b22;
  --rule: #363d46; --bad: #ff7b72; --doubt: #e3b341; --good: #56d364; --mark: #6cb6ff } }
.bad { --tone: var(--bad) } .doubt { --tone: var(--doubt) } .good { --tone: var(--good) }
.quiet, .empty { --tone: var(--dim) } .marked { --tone: var(--mark) }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 68rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
header { border-left: 6px solid var(--tone); padding: .1rem 1rem } header p { margin: 0; color: var(--dim) }
h1 { margin: 0; font-size: 2.2rem; line-height: 1.2; color: var(--tone) }
h2 { margin: 2rem 0 .6rem; font-size: 1.15rem } small, .aside, dt, summary i { color: var(--dim); font-weight: 400 }
.aside { font-size: .85rem; margin: .3rem 0 }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: .7rem; margin: 1.4rem 0 }
.tiles a { background: var(--card); border-radius: 6px; padding: .6rem .9rem; color: inherit; text-decoration: none }
.tiles b { display: block; font-size: 1.7rem; line-height: 1.2; color: var(--tone) }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem } dd { margin: 0 }
code, pre, .ids, li, svg text { font: 13px/1.45 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace }
pre { background: var(--card); border-radius: 6px; padding: .6rem .8rem; margin: .5rem 0; white-space: pre-wrap }
summary { cursor: pointer } ul { margin: .3rem 0; padding-left: 1.3rem }
.finding { border-left: 3px solid var(--tone); padding: .2rem .8rem; margin: .4rem 0 }
.finding[open] > summary i { display: none } summary i { font-style: normal; font-size: .9rem }
.tag { color: var(--tone); font-weight: 600 }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid var(--rule);
  overflow-wrap: normal }
tr[class] > th, td.count { color: var(--tone); font-weight: 600 } .count { text-align: right }
.empty { color: var(--dim) } tr.empty > * { font-weight: 400 } td.ids { width: 45%; overflow-wrap: anywhere }
figure { margin: 0; overflow-x: auto } svg { display: block; width: 100%; min-width: 40rem }
svg rect { fill: var(--card); stroke: var(--tone); stroke-width: 1.5 } svg .empty rect { stroke-dasharray: 3 3 }
svg text { fill: var(--ink) } svg .empty text, svg .heading { fill: var(--dim) }
svg path { fill: none; stroke: var(--tone); stroke-opacity: .55 }
svg line, svg polyline { fill: none; stroke: var(--tone); stroke-width: 2 } svg circle { fill: var(--tone) }
svg .grid { stroke: var(--rule); stroke-width: 1 } figure table { margin-top: 1rem }
figcaption span { color: var(--tone); margin-right: 1rem; font-size: .85rem; white-space: nowrap }
"""


def safe(text: str) -> str:
    return html.escape("\n".join(escape.lines(text)))


def page(title: str, body: Iterable[str]) -> str:
    head = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{safe(title)}</title>\n<style>{_STYLE}</style>\n<main>",
    ]
    return "\n".join([*head, *body, "</main>\n</html>\n"]).encode("ascii", "xmlcharrefreplace").decode()
