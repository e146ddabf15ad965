import base64
import textwrap
from email.message import EmailMessage

import compressed_rtf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.ingest.formats.mail import eml, msg
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.mail_files import (
    CODE_PAGE,
    HTML,
    MESSAGE_CLASS,
    PLAIN,
    RTF,
    SUBJECT,
    mail,
    outlook_attachment,
    outlook_file,
    outlook_item,
)
from tests.support.office_files import locators_of, png

ANA = "message from Ana Ruiz, 2026-03-09"
BEN = "quoted message from Ben Okafor, 2026-03-02"
RULE = "Refunds are netted against revenue in the month in which they are paid, and never in the month of the order that they belong to, unless Finance has reopened that month."


def read(message, name="a.eml", **options):
    (converted,) = (msg if name.endswith(".msg") else eml).convert(Original(name, bytes(message), **options))
    return converted


def body_of(converted):
    return converted.text.partition("\n\n")[2]


def raw(content_type, body):
    return b"From: ana@example.com\r\nContent-Type: " + content_type.encode() + b"\r\n\r\n" + body


def test_headers_can_be_quoted_and_the_day_is_the_senders():
    message = mail("It is net.", subject="Règle des retours", attachments={"taux é.csv": b"a;b"})
    message["Cc"] = "Zoë Li <zoe@example.com>"
    converted = read(message)
    assert converted.text.split("\n") == [
        "- Subject: Règle des retours",
        "- From: Ana Ruiz <ana@example.com>",
        "- To: Ben Okafor <ben@example.com>",
        "- Cc: Zoë Li <zoe@example.com>",
        "- Date: 2026-03-09 22:15 -0600",
        "- Attachments: taux é.csv",
        "",
        "It is net.",
    ]
    assert (converted.title, converted.updated) == ("Règle des retours", "2026-03-09")
    assert locators_of(converted, "Cc:") == locators_of(converted, "It is net.") == [ANA]
    assert [(file.name, file.data) for file in converted.attachments] == [("taux é.csv", b"a;b")]


def test_html_is_preferred_for_its_tables_unless_it_is_blank():
    table = "<table><tr><th>sku</th><th>price</th></tr><tr><td>A1</td><td>0</td></tr></table>"
    assert body_of(read(mail("sku price A1 0", html=table))) == "| sku | price |\n| --- | --- |\n| A1 | 0 |"
    assert body_of(read(mail("It is net.", html="<p> </p>"))) == "It is net."


@pytest.mark.parametrize(
    ("text", "written", "declared"),
    [
        ("Выручка без налога", "koi8-r", "koi8-r"),
        ("売上は税抜き", "iso-2022-jp", "iso-2022-jp"),
        *(
            ("Le coût réel est de 5 € par entrée", *pair)
            for pair in [
                ("cp1252", "iso-8859-1"),
                ("utf-8", "iso-8859-1"),
                ("cp1252", "utf-8"),
                ("utf-8", "us-ascii"),
                ("cp1252", "x-unknown"),
            ]
        ),
    ],
)
def test_declared_and_wrong_charsets(text, written, declared):
    assert body_of(read(raw(f"text/plain; charset={declared}", text.encode(written)))) == text


def test_marks_blank_lines_and_raw_header_bytes_change_nothing():
    source = "Subject: Coût réel\nDate: soon\n\nNet."
    for data in (source.encode(), source.encode("utf-8-sig"), source.encode("utf-16"), f"\r\n{source}".encode()):
        converted = read(data)
        assert (converted.text, converted.updated) == ("- Subject: Coût réel\n- Date: soon\n\nNet.", None)


def test_wrapped_paragraphs_are_rejoined_but_lists_and_columns_are_not():
    item = textwrap.fill(RULE, 72, initial_indent="- ", subsequent_indent="  ")
    kept = "Region of the customer      Refunded this month      Refunded before\nEU      12      0\n\nThanks,\nAna"
    assert (
        body_of(read(mail(f"{textwrap.fill(RULE, 72)}\n\n{item}\n- Next\n\n{kept}")))
        == f"{RULE}\n\n- {RULE}\n- Next\n\n{kept}"
    )
    flowed = raw("text/plain; format=flowed; delsp=yes", b"It is  \r\nnet_ \r\nrev.\r\nAna")
    assert body_of(read(flowed)) == "It is net_rev.\nAna"


def test_a_comment_in_pasted_sql_does_not_swallow_the_next_line():
    sql = "select order_id, sum(amount) as refunded -- in cents, before any tax\nfrom refunds"
    assert body_of(read(mail(sql))) == sql


HEADER = "From: Ben Okafor <ben@example.com>\nSent: Monday, March 2, 2026 9:00 AM\nTo: Ana\nSubject: Rule"


@pytest.mark.parametrize(
    "message",
    [
        mail("It is net.\n\nOn Mon, Mar 2, 2026 at 9:00 AM Ben Okafor <ben@example.com>\nwrote:\n\n> It is gross."),
        mail("On 2 Mar 2026, at 09:00, Ben Okafor <ben@example.com> wrote:\n> It is gross.\n\nIt is net."),
        mail("It is net.\n\nOn 2026-03-02 09:00, Ben Okafor wrote:\n\nIt is gross."),
        mail("It is net.\n\nAm 2026-03-02 um 09:00 schrieb Ben Okafor <ben@example.com>:\n> It is gross."),
        mail(f"It is net.\n\n-----Original Message-----\n{HEADER}\n\nIt is gross."),
        mail(f"From: March\nTo: May\nIt is net.\n\n{HEADER}\n\nIt is gross."),
        mail(f"It is net.\n\nBegin forwarded message:\n\n{textwrap.indent(HEADER, '> ')}\n>\n> It is gross."),
        mail(
            html='<p>It is net.</p><div>On Mon, Mar 2, 2026 at 9:00\u202fAM Ben Okafor &lt;<a href="mailto:ben@example.com">ben@example.com</a>&gt; wrote:<br></div><blockquote>It is gross.</blockquote>'
        ),
        mail(
            html="<p>It is net.</p><hr><div><b>From:</b> Ben Okafor<br><b>Sent:</b> 02 March 2026 09:00<br><b>Subject:</b> Rule</div><p>It is gross.</p>"
        ),
    ],
)
def test_an_earlier_message_is_not_credited_to_the_sender(message):
    converted = read(message)
    assert (locators_of(converted, "It is net."), locators_of(converted, "It is gross.")) == ([ANA], [BEN])


def test_each_depth_of_a_thread_has_its_own_author():
    thread = "Ben wrote:\n> Chen wrote:\n>> First.\n> Second.\nThird.\n>= 5 rows\n> Fourth."
    converted = read(mail(thread))
    found = [locators_of(converted, words) for words in ("First", "Second", "Third", ">= 5 rows", "Fourth")]
    assert found == [
        ["quoted message from Chen"],
        ["quoted message from Ben"],
        [ANA],
        [ANA],
        ["quoted message from Ben"],
    ]
    assert locators_of(read(mail("> Gross?\nNet.")), "Gross") == ["quoted message"]


def test_an_attached_message_is_returned_whole_and_a_logo_is_a_picture():
    message = mail(html='<p>See below.</p><img src="cid:logo">')
    message.add_related(png(), "image", "png", cid="<logo>", filename="logo.png")
    message.add_attachment(mail("It is gross.", subject="Q1/Q2", attachments={"a.csv": b"1"}))
    message.add_attachment(png(), "image", "png", filename="../chart.png")
    converted = read(message, wants_pictures=True)
    assert [file.name for file in converted.attachments] == ["Q1-Q2.eml", "chart.png"]
    assert ([picture.data for picture in converted.pictures], read(message).pictures) == ([png()], ())
    inner = read(converted.attachments[0].data)
    assert (body_of(converted), body_of(inner), inner.attachments[0].data) == ("See below.", "It is gross.", b"1")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (raw("application/pkcs7-mime; smime-type=enveloped-data", b"0\x80"), r"encrypted \(S/MIME\)"),
        (raw("multipart/encrypted; boundary=b", b"--b\r\n\r\nVersion: 1\r\n--b--"), r"encrypted \(PGP\)"),
        (bytes(mail("-----BEGIN PGP MESSAGE-----\n\nhQEM\n-----END PGP MESSAGE-----")), r"encrypted \(PGP\)"),
        (bytes(mail("Protected", attachments={"message_v2.rpmsg": b"x"})), "rights management"),
        (b"Just some notes.", "no mail headers"),
        (b"", "empty"),
        (b"".join(b"Content-Type: multipart/mixed; boundary=%dx\n\n--%dx\n" % (n, n) for n in range(250)), "nesting"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(data)


def test_signed_mail_is_read_in_both_forms():
    content = b"Content-Type: text/plain\r\n\r\nIt is net."
    signature = b"Content-Type: application/pkcs7-signature; name=smime.p7s\r\n\r\nx"
    clear = read(raw("multipart/signed; boundary=b", b"--b\r\n%s\r\n--b\r\n%s\r\n--b--" % (content, signature)))
    wrapping = bytes.fromhex("308006092a864886f70d010702a08030800201013100308006092a864886f70d010701a0802480")
    pieces = b"".join(bytes([4, len(piece)]) + piece for piece in (content[:9], content[9:]))
    wrapped = raw(
        "application/pkcs7-mime\r\nContent-Transfer-Encoding: base64", base64.encodebytes(wrapping + pieces + bytes(6))
    )
    assert body_of(clear) == body_of(read(wrapped)) == "It is net."
    assert not clear.attachments


def test_a_cut_message_is_read_with_a_notice():
    converted = read(bytes(mail("It is net.", attachments={"a.csv": b"1,2\n" * 200}))[:-300])
    assert body_of(converted) == "It is net."
    assert "cut short" in converted.notices[0]


@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("a.doc", {"Subject": "Exported From Confluence"}),
        ("a.mhtml", {"From": "<Saved by Blink>", "Snapshot-Content-Location": "https://wiki.example.com/rule"}),
    ],
)
def test_a_saved_page_has_no_mail_headers(name, headers):
    page = EmailMessage()
    for header, value in {**headers, "Date": "Mon, 09 Mar 2026 10:00:00 +0000"}.items():
        page[header] = value
    page.set_content(
        "<html><head><title>Refund rule</title></head><body><p>Coût net.</p></body></html>", subtype="html"
    )
    page.add_related("p {color: red}", subtype="css")
    page.add_related(png(), "application", "octet-stream")
    converted = read(page, name)
    assert (converted.text, converted.title, converted.updated) == ("Coût net.", "Refund rule", None)
    assert (converted.url, converted.attachments) == (headers.get("Snapshot-Content-Location", ""), ())


def test_an_outlook_message_reads_as_its_mime_form_would():
    attachments = [
        outlook_attachment("taux é.csv", b"a;b" * 2000),
        outlook_attachment("logo.png", png(), {0x3712: "logo"}),
        outlook_attachment("plan.xlsx", None),
    ]
    data = outlook_file({PLAIN: "Net.", HTML: b'<p>It is net.</p><img src="cid:logo">'}, attachments)
    converted = read(data, "a.msg", wants_pictures=True)
    assert converted.text.split("\n") == [
        "- Subject: Refund rule",
        "- From: Ana Ruiz <ana@example.com>",
        "- To: Ben Okafor <ben@example.com>",
        "- Cc: Chen Li <chen@example.com>",
        "- Date: 2026-03-09 09:30 +0000",
        "- Attachments: taux é.csv",
        "",
        "It is net.",
    ]
    assert (locators_of(converted, "net"), converted.attachments[0].data, len(converted.pictures)) == (
        [ANA],
        b"a;b" * 2000,
        1,
    )
    assert converted.notices == ("the attachment plan.xlsx is a link or an embedded object, and is not read",)


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({PLAIN: bytearray("Выручка\0".encode("cp1251")), CODE_PAGE: 1251}, "Выручка"),
        ({PLAIN: bytearray("Coût".encode()), CODE_PAGE: 99999}, "Coût"),
        ({RTF: compressed_rtf.compress(rb"{\rtf1\ansi\ansicpg1252 Co\'fbt \b net\b0.\par}")}, "Coût net."),
        (
            {
                PLAIN: "Paid",
                RTF: compressed_rtf.compress(
                    rb"{\rtf1\ansi\fromhtml1 {\*\htmltag64 <ul><li>}\htmlrtf {\bullet\tab\htmlrtf0 Pay\'e9\htmlrtf\par}\htmlrtf0 {\*\htmltag72 </li></ul>}}"
                ),
            },
            "- Payé",
        ),
    ],
)
def test_outlook_bodies_in_code_pages_and_rich_text(properties, expected):
    assert body_of(read(outlook_file(properties), "a.msg")) == expected


def test_an_embedded_outlook_message_comes_back_as_the_same_eml_each_time():
    inner = outlook_item(
        {SUBJECT: "Règle", PLAIN: "It is gross."}, attachments=[outlook_attachment("a.csv", b"1")], header_size=24
    )
    data = outlook_file({PLAIN: "See below."}, [outlook_attachment("", inner)])
    (attached,) = read(data, "a.msg").attachments
    converted = read(attached.data)
    assert (attached.name, locators_of(converted, "gross"), converted.attachments[0].data) == ("Règle.eml", [ANA], b"1")
    assert read(data, "a.msg").attachments == (attached,)


def test_outlook_items_that_are_not_read_whole_say_so():
    with pytest.raises(UnreadableError, match=r"encrypted \(S/MIME\)"):
        read(outlook_file({MESSAGE_CLASS: "IPM.Note.SMIME"}, [outlook_attachment("smime.p7m", b"0\x80")]), "a.msg")
    notices = read(outlook_file({MESSAGE_CLASS: "IPM.Appointment", RTF: b"broken"}), "a.msg").notices
    assert ["IPM.Appointment" in notices[0], "damaged" in notices[1]] == [True, True]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 250)), max_size=6), st.integers(30, 120))
def test_no_word_is_lost_and_each_is_cited_to_its_author(paragraphs, width):
    body, expected = "", {}
    for position, (is_quoted, count) in enumerate(paragraphs):
        words = [f"w{position}x{number}y" for number in range(count)]
        wrapped = textwrap.fill(" ".join(words), width)
        body += (
            f"On 2026-03-02 09:00, Ben Okafor wrote:\n{textwrap.indent(wrapped, '> ')}\n\n"
            if is_quoted
            else f"{wrapped}\n\n"
        )
        expected |= {word: [BEN if is_quoted else ANA] for word in words}
    converted = read(mail(body))
    assert {word: locators_of(converted, word) for word in expected} == expected


def test_a_comparison_keeps_its_sign_and_a_quoted_figure_its_author():
    assert "\\>5% needs approval" in read(mail("Rules:\n\n>5% needs approval")).text
    reply = read(mail(html="<p>No.</p><p>Bo wrote:<br>&gt; Refunds take<br>&gt; 90 days.</p>"))
    assert locators_of(reply, "90 days") == ["quoted message from Bo"]
