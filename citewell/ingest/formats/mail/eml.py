"""Mail in MIME form, and the web pages that browsers and Confluence save in that form."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email.message import Message
from email.utils import parsedate_to_datetime
from itertools import groupby

from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.mail.parts import Body, Parts, parse
from citewell.ingest.formats.mail.quotes import Speaker, Turn, name_in, turns
from citewell.ingest.formats.mail.text import header_text, plain_as_markdown
from citewell.ingest.formats.values import Converted, Original, Picture, Place, UnreadableError
from citewell.ingest.formats.web import html

_PEOPLE = ("From", "To", "Cc", "Bcc")
_KNOWN_HEADERS = (*_PEOPLE, "Subject", "Date", "Content-Type", "MIME-Version", "Received", "Message-ID")


def convert(original: Original) -> Iterator[Converted]:
    message = parse(original.data)
    if not original.data.strip():
        raise UnreadableError("it is empty; download or save it again")
    if not any(name in message for name in _KNOWN_HEADERS):
        raise UnreadableError("it has no mail headers; if it is text or a web page, rename it to .txt or .html")
    yield _page(message, original) if _is_saved_page(message, original.name) else convert_mail(message, original)


def convert_mail(message: Message, original: Original) -> Converted:
    parts, composer = Parts(is_page=False), Composer()
    parts.read(message)
    subject, written = header_text(message.get("subject")), header_text(message.get("date"))
    day, moment = None, written
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(written)
        day, moment = sent.date().isoformat(), f"{sent:%Y-%m-%d %H:%M %z}".strip()
    sender = Speaker(name_in(header_text(message.get("from"))), day, is_quoted=False)
    lines = {
        "Subject": subject,
        **{name: ", ".join(filter(None, map(header_text, message.get_all(name, [])))) for name in _PEOPLE},
        "Date": moment,
        "Attachments": ", ".join(attachment.name for attachment in parts.attachments),
    }
    composer.prose("\n".join(f"- {name}: {value}" for name, value in lines.items() if value), Place(sender.locator))
    for body in _continued(parts.bodies):
        for speaker, spoken in groupby(turns(body.text, sender), lambda turn: turn.speaker):
            composer.prose("\n\n".join(_markdown(turn, body) for turn in spoken), Place(speaker.locator))
    return composer.finish(
        title=subject,
        updated=day,
        attachments=tuple(parts.attachments),
        pictures=_pictures(parts, Place(sender.locator), original),
        notices=tuple(dict.fromkeys(parts.notices)),
    )


def _markdown(turn: Turn, body: Body) -> str:
    markdown = turn.text if body.html else plain_as_markdown(turn.text)
    return "\n".join(f"> {line}".rstrip() for line in markdown.split("\n")) if turn.depth else markdown


def _continued(bodies: list[Body]) -> list[Body]:
    """Some programs end a part at each attachment, even within a forwarded message."""
    if len({bool(body.html) for body in bodies}) == 1:
        return [replace(bodies[0], text="\n\n".join(body.text for body in bodies))]
    return bodies


def _is_saved_page(message: Message, name: str) -> bool:
    """Its "From" names a browser, and its "Date" is when it was saved."""
    is_addressed = "@" in message.get("from", "") or any(header in message for header in ("to", "cc", "received"))
    is_packed_as_page = message.get_content_type() == "multipart/related" or not name.lower().endswith(".eml")
    return is_packed_as_page and not is_addressed


def _page(message: Message, original: Original) -> Converted:
    parts = Parts(is_page=True)
    parts.read(message)
    pages = [body for body in parts.bodies if body.html]
    if not pages:
        return convert_mail(message, original)
    page, frames = html.document(pages[0].html), Composer()
    for position, body in enumerate(pages[1:], 1):
        frames.prose(body.text, Place(f"frame {position}"))
    framed = frames.finish()
    address = header_text(message.get("snapshot-content-location"))
    return replace(
        page,
        text="\n\n".join(filter(None, (page.text, framed.text))),
        chunks=page.chunks + framed.chunks,
        url=page.url or (address if re.match(r"https?://", address) else ""),
        attachments=tuple(parts.attachments),
        pictures=_pictures(parts, Place("picture"), original),
        notices=tuple(dict.fromkeys((*page.notices, *parts.notices))),
    )


def _pictures(parts: Parts, place: Place, original: Original) -> tuple[Picture, ...]:
    return tuple(Picture(place, data) for data in dict.fromkeys(parts.pictures) if original.wants_pictures)
