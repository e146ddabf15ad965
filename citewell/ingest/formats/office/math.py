"""An Office equation on one line, with the brackets that its layout implied."""

import re
from collections.abc import Callable
from xml.etree.ElementTree import Element

from citewell.ingest.formats.office.package import is_on, setting

_SINGLE_TERM = re.compile(r"[\w.∞]+|\([^()]*\)")


def equation_text(element: Element) -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag in ("del", "moveFrom") or element.tag.endswith("Pr"):
        return ""
    if layout := _LAYOUTS.get(element.tag):
        return layout(element)
    return "".join(map(equation_text, element))


def _each(element: Element, name: str) -> list[str]:
    return [equation_text(child).strip() for child in element.findall(name)]


def _term(element: Element, name: str, before: str = "") -> str:
    text = "".join(_each(element, name))
    return text and before + (text if _SINGLE_TERM.fullmatch(text) else f"({text})")


def _sign(element: Element, path: str, usual: str) -> str:
    return usual if element.find(path) is None else setting(element, path)


def _scripts(element: Element) -> str:
    return _term(element, "sub", "_") + _term(element, "sup", "^")


def _fraction(element: Element) -> str:
    bar = " choose " if setting(element, "fPr/type") == "noBar" else "/"
    return _term(element, "num") + bar + _term(element, "den")


def _root(element: Element) -> str:
    degree = "" if is_on(element, "radPr/degHide") else _term(element, "deg")
    return f"{_term(element, 'e')}^(1/{degree})" if degree else f"√({''.join(_each(element, 'e'))})"


def _bracketed(element: Element) -> str:
    inside = _sign(element, "dPr/sepChr", "|").join(_each(element, "e"))
    return _sign(element, "dPr/begChr", "(") + inside + _sign(element, "dPr/endChr", ")")


def _sequence(element: Element) -> str:
    """A fraction or power beside another term is set apart, as 1/2x and x^2y would be misread."""
    pieces = [(child.tag, text) for child in element if (text := equation_text(child))]
    written = []
    for position, (tag, text) in enumerate(pieces):
        before = pieces[position - 1][1][-1] if position else ""
        after = pieces[position + 1][1][0] if position + 1 < len(pieces) else ""
        is_followed = after.isalnum() or after == "("
        if tag == "f" and (before.isalnum() or before == "/" or is_followed):
            text = f"({text})"
        written.append(f"{text} " if tag in ("sSub", "sSup", "sSubSup") and is_followed else text)
    return "".join(written)


_LAYOUTS: dict[str, Callable[[Element], str]] = {
    **dict.fromkeys(("oMath", "e", "num", "den", "sub", "sup"), _sequence),
    **dict.fromkeys(("sSub", "sSup", "sSubSup"), lambda base: _term(base, "e") + _scripts(base)),
    "f": _fraction,
    "rad": _root,
    "d": _bracketed,
    "sPre": lambda base: f"{_scripts(base)} {_term(base, 'e')}",
    "nary": lambda sum_: f"{_sign(sum_, 'naryPr/chr', '∫')}{_scripts(sum_)} {_term(sum_, 'e')}",
    "func": lambda call: f"{''.join(_each(call, 'fName'))} {_term(call, 'e')}",
    "limLow": lambda base: _term(base, "e") + _term(base, "lim", "_"),
    "limUpp": lambda base: _term(base, "e") + _term(base, "lim", "^"),
    "acc": lambda base: _term(base, "e") + _sign(base, "accPr/chr", "\u0302"),
    "bar": lambda base: _term(base, "e") + "\u0305",
    "m": lambda matrix: "; ".join(", ".join(_each(row, "e")) for row in matrix.findall("mr")),
    "eqArr": lambda lines: "; ".join(_each(lines, "e")),
    "oMathPara": lambda lines: "; ".join(_each(lines, "oMath")),
}
