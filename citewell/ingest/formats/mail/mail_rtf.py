"""An Outlook body in Rich Text, which is often HTML in a wrapping."""

import re

from striprtf.striprtf import rtf_to_text

_TOKEN = re.compile(r"\\\*\\m?htmltag\d* ?|\\[a-zA-Z]+-?\d* ?|\\.|[{}]|[^\\{}]+", re.DOTALL)
# Groups and fonts decide how the text after them is decoded.
_STRUCTURE = re.compile(r"[{}]|\\f\d+ ?")


def wraps_html(rtf: str) -> bool:
    return "\\fromhtml" in rtf[:200]


def unwrapped(rtf: str) -> str:
    """The HTML if it wraps any, or else its plain text."""
    shown = _with_tags_shown(rtf) if wraps_html(rtf) else rtf
    return str(rtf_to_text(shown, errors="replace"))  # type: ignore[no-untyped-call]


def _with_tags_shown(rtf: str) -> str:
    r"""Each tag sits in a `\*\htmltag` group, and what stands in for it lies between `\htmlrtf` and `\htmlrtf0`."""
    kept, is_stand_in = [], False
    for token in _TOKEN.findall(rtf):
        if token.startswith("\\htmlrtf"):
            is_stand_in = not token.startswith("\\htmlrtf0")
        elif not token.startswith("\\*\\htmltag") and (not is_stand_in or _STRUCTURE.fullmatch(token)):
            # A control word needs its own end once its neighbour is gone.
            kept.append(f"{token.rstrip()} " if token[0] == "\\" and token[1].isalpha() else token)
    return "".join(kept)
