"""One HTML page that needs no other file. It is built as a tree, so the script's text can only ever be text."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Sequence
from importlib import resources
from xml.etree.ElementTree import Element, SubElement, tostring

from pygments import token
from pygments.lexers.python import PythonLexer

from tf1compat.codegen.formatting import WIDTH
from tf1compat.explain import diagrams
from tf1compat.explain.examples import Examples
from tf1compat.explain.listing import Listing, Span, old_lines, printable
from tf1compat.explain.outline import Outline

_COLOURED = {token.Keyword: "keyword", token.String: "string", token.Number: "literal", token.Comment: "comment"}
#: Of a file longer than this, only the lines near a linked one are shown.
_LONGEST_WHOLE_FILE = 400
_LINES_AROUND = 12


class Page:
    """Add the sections in order, then take `html()`."""

    def __init__(self, script: str) -> None:
        self._title = printable(f"{script}, old beside new")
        self._body = Element("body")
        _add(self._body, "h1", self._title)
        self.remark("Point at a tinted line to light its counterpart, and click to bring that level with it.")

    def heading(self, text: str, tag: str = "h2") -> None:
        _add(self._body, tag, printable(text))

    def remark(self, text: str) -> None:
        _add_prose(_add(self._body, "p", css="remark"), printable(text))

    def bullets(self, title: str, items: Sequence[str]) -> None:
        if items:
            self.heading(title, "h3")
            bullets = _add(self._body, "ul", css="bullets")
            for item in items:
                _add_prose(_add(bullets, "li"), item)

    def drawing(self, outline: Outline) -> None:
        self.heading("Stages", "h3")
        self._body.append(diagrams.svg_tree([outline], with_traps=False))

    def side_by_side(self, listings: Sequence[Listing]) -> None:
        """The old files on the left and the new ones on the right, with the same number on lines that correspond."""
        panes = _add(self._body, "div", css="panes")
        old, new = _add(panes, "div", css="pane old"), _add(panes, "div", css="pane new")
        links: dict[Span, int] = {}
        for listing in listings:
            _add(new, "h4", listing.name)
            rows = listing.rows(WIDTH)
            lines = iter(_coloured([line for row in rows for line in row.new]))
            for row in rows:
                block = _block(new, [links.setdefault(span, len(links)) for span in row.old])
                block.extend(next(lines) for _ in row.new)
        for file in dict.fromkeys(span.file for span in links):
            _add_old_file(old, file, {span: link for span, link in links.items() if span.file == file})

    def examples(self, sides: Sequence[Examples]) -> None:
        self.heading("The first examples", "h3")
        self.remark(
            "Where the pipeline shuffles or draws at random, the two sides give other examples. "
            "These are only to look at: `tf1compat compare` decides whether the data is the same."
        )
        table = _add(_add(self._body, "div", css="scrolls"), "table", css="examples")
        for side in sides:
            if side.failure:
                row = _add(table, "tr")
                _add(row, "th", side.side)
                _add(row, "td", side.failure).set("colspan", "7")
            for index, (name, cells) in enumerate(side.rows.items()):
                row = _add(table, "tr")
                if not index:
                    _add(row, "th", side.side).set("rowspan", str(len(side.rows)))
                _add(row, "th", name)
                for cell in cells:
                    holder = _add(row, "td")
                    if cell.png:
                        source = f"data:image/png;base64,{base64.b64encode(cell.png).decode()}"
                        SubElement(holder, "img", src=source, alt=f"{name} from {side.side}")
                    _add(holder, "span", cell.text)

    def html(self) -> str:
        style, script = (resources.files(__package__).joinpath(n).read_text("utf-8") for n in ("page.css", "page.js"))
        policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
        root = Element("html", lang="en")
        head = _add(root, "head")
        SubElement(head, "meta", charset="utf-8")
        SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": policy})
        SubElement(head, "meta", name="viewport", content="width=device-width")
        # Without an icon of its own, a page that is served makes the browser ask for one.
        SubElement(head, "link", rel="icon", href="data:,")
        _add(head, "title", self._title)
        _add(head, "style", style)
        root.append(self._body)
        _add(self._body, "script", script)
        return f"<!doctype html>\n{tostring(root, 'unicode', method='html')}\n"


def _add(parent: Element, tag: str, text: str | None = None, css: str | None = None) -> Element:
    element = SubElement(parent, tag, {"class": css} if css else {})
    element.text = text
    return element


def _add_prose(parent: Element, text: str) -> None:
    """What stands between backticks is set as code."""
    for index, part in enumerate(text.split("`")):
        _add(parent, "code" if index % 2 else "span", part)


def _digest(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def _block(pane: Element, links: Iterable[int]) -> Element:
    named = " ".join(map(str, links))
    return SubElement(pane, "div", {"data-links": named, "tabindex": "0"} if named else {})


def _coloured(lines: Sequence[str]) -> list[Element]:
    """An element for each line of a file, with its number."""
    rows = [Element("div", {"class": "line"}) for _ in lines]
    for number, row in enumerate(rows, 1):
        _add(row, "span", str(number), "number")
    codes = iter([_add(row, "code") for row in rows])
    code = next(codes, None)
    for _, kind, text in PythonLexer().get_tokens_unprocessed("".join(f"{line}\n" for line in lines)):
        css = next((css for family, css in _COLOURED.items() if kind in family), None)
        for index, piece in enumerate(text.split("\n")):
            code = next(codes, None) if index else code
            if not piece or code is None:
                continue
            if css:
                _add(code, "span", piece, css)
            elif len(code):
                code[-1].tail = (code[-1].tail or "") + piece
            else:
                code.text = (code.text or "") + piece
    return rows


def _add_old_file(pane: Element, file: str, links: dict[Span, int]) -> None:
    _add(pane, "h4", next(iter(links)).file_name)
    lines = _coloured(old_lines(file))
    span_at = {number: span for span in links for number in range(span.first, span.last + 1)}
    near = {number + offset for number in span_at for offset in range(-_LINES_AROUND, _LINES_AROUND + 1)}
    block = pane
    for number, line in enumerate(lines, 1):
        if len(lines) > _LONGEST_WHOLE_FILE and number not in near:
            if number == 1 or number - 1 in near:
                _add(pane, "div", "...", "gap")
            continue
        span = span_at.get(number)
        if span and number == span.first:
            block = _block(pane, [links[span]])
        (block if span else pane).append(line)
