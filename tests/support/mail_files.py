"""Builders of mail messages, in MIME form and in Outlook's."""

import struct
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

from tests.support.office_files import compound_file

SUBJECT, PLAIN, RTF, HTML, CODE_PAGE, MESSAGE_CLASS = 0x0037, 0x1000, 0x1009, 0x1013, 0x3FFD, 0x001A


def mail(text=None, *, html=None, subject="Refund rule", sender="Ana Ruiz <ana@example.com>", attachments=None):
    """Sent on 2026-03-09 where the sender is, which is a day later in UTC."""
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = subject, sender, "Ben Okafor <ben@example.com>"
    message["Date"] = "Mon, 09 Mar 2026 22:15:00 -0600"
    if text is not None:
        message.set_content(text)
    if html is not None:
        (message.set_content if text is None else message.add_alternative)(html, subtype="html")
    for name, data in (attachments or {}).items():
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return message


def outlook_item(properties, *, attachments=(), header_size=32):
    """`properties` is {id: str, bytes, int or datetime}; a bytearray is text in a code page."""
    sent = datetime(2026, 3, 9, 9, 30, tzinfo=UTC)
    usual = {
        SUBJECT: "Refund rule",
        0x0C1A: "Ana Ruiz",
        0x0C1F: "/O=SHOP/CN=ANA",
        0x5D01: "ana@example.com",
        0x39: sent,
    }
    tree = _storage(usual | properties, header_size)
    for position, (name, kind) in enumerate((("Ben Okafor", 1), ("Chen Li", 2))):
        row = {0x3001: name, 0x39FE: f"{name.split()[0].lower()}@example.com", 0x0C15: kind}
        tree[f"__recip_version1.0_#{position:08X}"] = _storage(row, 8)
    for position, attachment in enumerate(attachments):
        tree[f"__attach_version1.0_#{position:08X}"] = attachment
    return tree


def outlook_attachment(name, content, properties=None):
    """`content` is bytes, an `outlook_item` with a header of 24 bytes, or None for a link."""
    storage = _storage(
        {0x3707: name, **({0x3701: content} if isinstance(content, bytes) else {}), **(properties or {})}, 8
    )
    return storage | ({"__substg1.0_3701000D": content} if isinstance(content, dict) else {})


def outlook_file(properties, attachments=()):
    return compound_file(outlook_item(properties, attachments=attachments))


def _storage(properties, header_size):
    tree, table = {}, bytes(header_size)
    for name, value in properties.items():
        if isinstance(value, datetime):
            form, fixed = 0x40, (value - datetime(1601, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 10
        elif isinstance(value, int):
            form, fixed = 0x03, value
        else:
            form = {str: 0x1F, bytearray: 0x1E, bytes: 0x102}[type(value)]
            data = value.encode("utf-16-le") if isinstance(value, str) else bytes(value)
            tree[f"__substg1.0_{name:04X}{form:04X}"], fixed = data, len(data)
        table += struct.pack("<HHIQ", form, name, 6, fixed)
    return tree | {"__properties_version1.0": table}
