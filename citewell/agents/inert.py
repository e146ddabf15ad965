"""Text that shows no link or image, whether it is printed or read as Markdown or HTML."""

import re

from citewell.core.words import stems

ESCAPES = re.compile(r"(?:\x1b\]|\x9d)[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)?|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]")
# Joiners stay, as Persian and emoji need them.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef]"
    "|(?<=[ -~])[\u200c-\u200f]+"
)
_TARGET = r"\(\s*<?((?:[a-z][\w+.-]*:|/|#\w|[\w./%-]+\.\w)(?:[^\s()>]|\([^\s()]*\))*)>?(?:\s+[\"'][^\n)]*)?\s*\)"
_IMAGE = re.compile(rf" ?!\[[^\[\]]*\](?:{_TARGET}|\[[^\[\]]*\])", re.IGNORECASE)
_LINK = re.compile(rf"(?<![\w\]])\[([^\[\]]*)\]{_TARGET}", re.IGNORECASE)
_REFERENCE = re.compile(r"(?<!\S)\[([A-Za-z][A-Za-z ]+)\]\[([\w ]*)\]")
_DEFINITION = re.compile(r"^ *\[([^\]\n]+)\]: *(\S+)", re.MULTILINE)
_AUTOLINK = re.compile(r"<([a-z][\w+.-]+:[^\s<>]+|[^\s<>@]+@[^\s<>]+)>", re.IGNORECASE)
_LOADS = r"(?:href|src|srcset|style|action|formaction|data|background|poster|content|on[a-z]{4,})\s*="
_TAG = re.compile(rf"<[a-z][\w:-]*[\s/](?:[^<>]*[\s/\"'])?{_LOADS}[^<>]*>|</a>", re.IGNORECASE)
_TAG_START = re.compile(rf"<(?=(?:img|image|script|style|iframe)\b|[a-z][^\n]{{0,300}}\b{_LOADS})", re.IGNORECASE)
_HREF = re.compile(r"\bhref\s*=\s*[\"']?([^\s\"'>]+)", re.IGNORECASE)
_WEB = (
    r"(?:\b[a-z][a-z+]{1,15}\\?:\\?/\\?/|\bwww\\?\.|(?<![\w:/])//(?=[\w-]+\.\w)|\b(?:mailto|xmpp|javascript):(?=\S)"
    r"|(?<![\w./@-])(?:[a-z\d-]+\.)+(?:com|org|net|io|gov|edu|co|uk|example)/)"
)
_WEB_ADDRESS = re.compile(rf"{_WEB}(?:[^\s`<>\"]*[^\s`<>\"'.,;:!?)\]])?", re.IGNORECASE)
_LIVE = re.compile(
    rf"{_WEB}|[\w.+-]\\?@[\w-]+\\?\.\w|\]\(|\]:|&(?:#\w+|colon|period|sol|commat);|<[a-z][\w+.-]+:", re.IGNORECASE
)
CODE_SPAN = re.compile(r"((?<![`\\])`[^`\n]+`(?!`))")
_WORD = re.compile(r"([(\"']*)(\S+?)([.,;!?)\"']*)(?!\S)")
_ASKS_FOR_ADDRESS = re.compile(
    r"\b(?:where|how (?:(?:do|can|should) (?:i|we|you)|to)|ur[li]s?|links?|address(?:es)?|endpoints?"
    r"|(?:which|what) (?:host|(?:web)?site|page|portal))\b",
    re.IGNORECASE,
)


def inert(text: str) -> str:
    """Links give way to their labels and images go. An address is set as code, where it can be read and copied."""
    text = _TAG_START.sub("< ", _without_markup(text))
    if not _LIVE.search(text):
        return text
    pieces = CODE_SPAN.split(text)
    pieces[::2] = map(_set_as_code, pieces[::2])
    return "".join(pieces).replace("``", "` `")


def without_addresses(text: str, instead: str = "(address left out)") -> str:
    return _WEB_ADDRESS.sub(instead, _without_markup(text))


def addresses_in(text: str) -> list[str]:
    return _WEB_ADDRESS.findall(text)


def link_targets(quote: str, passage: str) -> list[str]:
    """The web addresses behind a quote's link labels. Its passage may define them."""
    quote = _IMAGE.sub("", quote)
    defined = dict(_DEFINITION.findall(passage))
    targets = [link[2] for link in _LINK.finditer(quote)] + _HREF.findall(quote)
    targets += [defined.get(link[2] or link[1], "") for link in _REFERENCE.finditer(quote)]
    return addresses_in(" ".join(targets))


def inert_claim(text: str, targets: list[str], question: str) -> str:
    """A web address is said only where it is wanted: it is asked for, is part of some code, or is all the news."""
    if _ASKS_FOR_ADDRESS.search(question):
        shown = _without_markup(text)
        return inert(" ".join([shown, *(f"({target})" for target in dict.fromkeys(targets) if target not in shown)]))
    is_code = text.startswith("In ") and ":\n" in text
    if is_code or len(stems(without_addresses(text, "")) - stems(question)) <= 1:
        return inert(text)
    return inert(without_addresses(text, "(address in the source)"))


def without_images(quote: str) -> list[str]:
    """The pieces of a quote around its images, each still word for word."""
    images = [*_IMAGE.finditer(quote), *re.finditer(r"<img\b[^<>]*>", quote, re.IGNORECASE)]
    for image in images:
        quote = quote.replace(image[0], "\0")
    return [piece.strip() for piece in quote.split("\0") if re.search(r"\w", piece)] if images else [quote]


def _without_markup(text: str) -> str:
    """Again and again, since taking one link out may close another around it."""
    before = None
    while text != before:
        before = text
        text = _TAG.sub("", _IMAGE.sub("", _INVISIBLE.sub("", ESCAPES.sub("", text))))
        for markup in (_LINK, _REFERENCE, _AUTOLINK):
            text = markup.sub(r"\1", text)
    return text


def _set_as_code(text: str) -> str:
    def word(match: re.Match[str]) -> str:
        if not _LIVE.search(match[0]):
            return match[0]
        return f"{match[1]}`{match[2]}`{match[3]}" if _LIVE.search(match[2]) else f"`{match[0]}`"

    # A stray backtick or the start of a tag would undo the code spans after it.
    return _WORD.sub(word, re.sub(r"<(?=[A-Za-z/!?])", "< ", text.replace("`", "'")))
