import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.ingest.formats.values import Original, UnreadableError
from citewell.ingest.formats.web import html
from citewell.ingest.formats.web.html import to_markdown
from citewell.ingest.formats.web.html_tree import parse


def read(markup):
    (document,) = html.convert(Original("page.html", markup if isinstance(markup, bytes) else markup.encode()))
    return document


def table(markup):
    lines = to_markdown(f"<table>{markup}</table>").split("\n")
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if not line.startswith("| ---")]


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<p>net_rev_usd is <b>a*b</b>\n  &amp; $5&nbsp;more</p>", "net_rev_usd is a*b & $5 more"),
        ("<p>one<br>two<p>three", "one\ntwo\n\nthree"),
        ("<p># of rows</p>", "\\# of rows"),
        ("See<a href='https://a.example/x y'> the rule </a>now", "See [the rule](https://a.example/x%20y) now"),
        ("<a href='javascript:go()'>open</a> <a href='#top'>top</a>", "open top"),
        ("<img src='x.png' alt='Revenue by month'><img src='spacer.gif'>", "Picture: Revenue by month"),
        ("10<sup>6</sup> on the 1<sup>st</sup>, <del>30</del> 45 days", "10^6 on the 1st, ~~30~~ 45 days"),
        ("4,500<sup>1)</sup> or 10<span style='vertical-align:super'>6</span>", "4,500^1) or 10^6"),
        ("10<sup style='vertical-align: super'>6</sup>", "10^6"),
        ("<p>&gt; 90 days is written off</p>", "\\> 90 days is written off"),
        ("<ol><li>a<li value=7>b<li>c</ol><ol reversed><li>d<li>e</ol>", "1. a\n7. b\n8. c\n\n2. d\n1. e"),
        ("<ol type=a start=2><li>x<ol type=I><li>y</ol></ol>", "- b. x\n  - I. y"),
        ("<del><p>old rule</p></del><p>new rule</p>", "~~old rule~~\n\nnew rule"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<ul><li>a</li><ul><li>b</li></ul></ul>", "- a\n  - b"),
        ("<li><input type=checkbox checked>done", "[x] done"),
        ("<pre><code class='language-sql'>select *\n  from t -- ```</code></pre>", "````sql\nselect *\n  from t -- ```\n````"),
        ("<pre>a<br>b</pre><code>x_y</code>", "```\na\nb\n```\n\n`x_y`"),
        ("<blockquote><p>a</p><p>b</p></blockquote>", "> a\n>\n> b"),
        ("<details><summary>Why?</summary>Because.</details>", "Why?\n\nBecause."),
        ("<html><body>in</body></html><p>after", "in\n\nafter"),
        ("<head><title/><script src='a.js'/></head><p>XHTML</p>", "XHTML"),
        ("<script>s = '<![CDATA['</script><p>kept</p>", "kept"),
        ("", ""),
    ],
)  # fmt: skip
def test_text_is_as_a_reader_sees_it(markup, markdown):
    assert to_markdown(markup) == markdown


@pytest.mark.parametrize(
    "unseen",
    [
        "<script>x</script>",
        "<style>p {x: 1}</style>",
        "<nav>x</nav>",
        "<div role=navigation>x</div>",
        "<p hidden>x</p>",
        "<p style='color: red; DISPLAY : none'>x</p>",
        "<template>x</template><noscript>x</noscript><!-- x -->",
        "<style>.a, #b {display: none}</style><p class='a'>x</p><p id=b>x</p>",
        "<a class=headerlink href='#a'>x</a>",
    ],
)
def test_what_is_not_seen_is_left_out(unseen):
    assert to_markdown(f"<p>kept</p>{unseen}") == "kept"


@pytest.mark.parametrize(
    "markup",
    [
        "<style>@media print { .b {color: red} .a {display: none} }</style><p class=a>kept</p>",
        "<style>.a {display: none} .a.open {display: block}</style><p class='a open'>kept</p>",
        "<div role=tabpanel hidden>kept</div>",
        "<body style='display:none'>kept</body>",
        "<p class='hidden md:block'>kept</p>",
    ],
)
def test_what_may_be_shown_is_kept(markup):
    assert to_markdown(markup) == "kept"


@pytest.mark.parametrize("cell", ["th", "td"])
def test_stacked_headers_stay_above_their_columns(cell):
    head = "<tr><th rowspan=2>Region<th colspan=2>Q1<tr><th>Plan<th>Actual".replace("th", cell)
    rows = table(f"{head}<tr><td rowspan=2>EU<td>0<td>12<tr><td colspan=2>n/a<tr><td>US<td hidden>x<td>7")
    assert rows == [["Region", "Q1 / Plan", "Q1 / Actual"], ["EU", "0", "12"], ["EU", "n/a", ""], ["US", "", "7"]]


def test_rows_that_start_with_their_name_have_no_header():
    assert to_markdown("<table><tr><th>Owner<td>Ana<tr><th>Tier<td>1</table>") == "- Owner: Ana\n- Tier: 1"


def test_a_group_name_is_not_part_of_the_header_and_a_footer_comes_last():
    rows = table("<tfoot><tr><td>Sum<td>3</tfoot><tr><th>Item<th>N<tr><th colspan=2>Europe<tr><td>a<td>3")
    assert rows == [["Item", "N"], ["Europe", ""], ["Europe > a", "3"], ["Sum", "3"]]


def test_a_layout_table_is_prose_and_the_table_within_it_is_a_table():
    inner = "<table><caption>Rates</caption><tr><th>a<th>b<tr><td>1<td>x|y</table>"
    markdown = to_markdown(f"<table><tr><td>Menu<td><h2>News</h2>{inner}<tr><td>End<td></table>")
    assert markdown == "Menu\n\n## News\n\nRates\n\n| a | b |\n| --- | --- |\n| 1 | x\\|y |\n\nEnd"


def test_each_piece_of_a_long_table_has_the_header():
    rows = "".join(f"<tr><td>order {number}<td>{number}" for number in range(300))
    chunks = read(f"<table><tr><th>Name<th>Count{rows}</table>").chunks
    assert len(chunks) > 2 and all(chunk.text.startswith("| Name | Count |") for chunk in chunks)


def test_spans_cannot_blow_a_table_up():
    with pytest.raises(UnreadableError, match="filled cells"):
        to_markdown(f"<table><tr>{'<th colspan=1000>x' * 20}{'<tr><td>y' * 200}</table>")


def test_a_section_opens_at_its_heading():
    document = read(
        "<title> Close\n guide </title><meta name=last-modified content=2026-03-09><h1>Close</h1>"
        "<h2 id='cut off'>Cut-off</h2><p>Day three.</p><section id=fx><h2>FX</h2><p>Spot rate.</p></section>"
        "<h2><a name=tax></a>Tax</h2><p>Gross.</p><h2>Other</h2><p id=no>None.</p>"
    )
    assert (document.title, document.updated) == ("Close guide", "2026-03-09")
    assert [(chunk.locator, chunk.fragment) for chunk in document.chunks] == [
        ('Close > Cut-off, at "Day three."', "#cut%20off"),
        ('Close > FX, at "Spot rate."', "#fx"),
        ('Close > Tax, at "Gross."', "#tax"),
        ('Close > Other, at "None."', ""),
    ]


def test_a_template_title_gives_way_to_the_heading():
    assert read("<title>Untitled Document</title><h1>Close</h1>").title == "Close"


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("", "utf-8", "Größe 5 €"),
        ("", "cp1252", "Die Größe der Erlöse beträgt 5 €"),
        ("iso-8859-1", "cp1252", "Größe “5” €"),
        ("windows-1251", "cp1251", "Выручка"),
        ("Shift_JIS", "cp932", "売上①"),
        ("iso-2022-jp", "iso2022_jp", "売上"),
        ("windows-1252", "utf-8", "Größe"),
        ("utf-8", "utf-16", "Größe"),
        ("utf-16", "utf-8-sig", "Größe"),
        ("utf-8", "cp1252", "Die Größe der Erlöse beträgt 5 €"),
        ("no-such", "utf-8", "plain"),
        ("hex", "utf-8", "plain"),
    ],
)
def test_charsets(declared, encoding, text):
    meta = f"<meta http-equiv=Content-Type content='text/html; charset={declared}'>" if declared else ""
    assert read(codecs.encode(f"{meta}<p>{text}</p>", encoding)).text == text


@pytest.mark.parametrize(
    "opening", ["<p>", "<li><b>", "<div>", "<font size=2><br>", "<blockquote>", "<ul><li>", "<name> "]
)
def test_tags_left_open_are_read(opening):
    text = read("".join(f"{opening}row{number};" for number in range(400)) + "<script>unseen</script>").text
    assert all(f"row{number};" in text for number in range(400)) and "unseen" not in text


def test_fonts_left_open_do_not_multiply():
    page = parse("".join(f"<p><font color=#{number}>x" for number in range(300)))
    assert len(list(page.descendants())) < 1000


@pytest.mark.parametrize("markup", ["<div>" * 300 + "x" + "</div>" * 300, "<div>" * 100_000], ids=["closed", "open"])
def test_deep_nesting_is_refused(markup):
    with pytest.raises(UnreadableError, match="200 levels of nesting"):
        read(markup)


@pytest.mark.parametrize(
    ("markup", "notice"),
    [
        ("<p>a</p><iframe src='b.html'></iframe>", "1 frame"),
        ("<div id=app></div><script>draw()</script>", "drawn by scripts"),
        ("<p>a</p><a href='ht", "cut short"),
    ],
)
def test_what_is_not_read_is_named(markup, notice):
    assert notice in read(markup).notices[0]


SHAPES = ["<p>{}</p>", "<ul><li>{}</ul>", "<pre>{}</pre>", "<blockquote>{}</blockquote>", "<div><i>{}"]
SHAPES += ["<table><tr><th>k<th>v<tr><td>{}<td>1</table>"]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 4), st.sampled_from(SHAPES), st.integers(1, 300)), min_size=1, max_size=6))
def test_no_word_is_lost_and_each_is_beneath_its_anchor(sections):
    words = [[f"w{n}x{i}." for i in range(count)] for n, (_, _, count) in enumerate(sections)]
    markup = "".join(
        f"<h{level} id=s{n}>Part {n}</h{level}>{shape.format(' '.join(words[n]))}"
        for n, (level, shape, _) in enumerate(sections)
    )
    chunks = read(markup).chunks
    for n, own in enumerate(words):
        found = " ".join(chunk.text for chunk in chunks if chunk.fragment == f"#s{n}" and f"Part {n}" in chunk.locator)
        assert set(own) <= set(found.split())


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<span style='text-decoration: underline line-through'>8 days</span> 9", "~~8 days~~ 9"),
        ("<style>.old{text-decoration-line:line-through}</style><i class=old>8</i> 9", "~~8~~ 9"),
        ("<ul style='text-decoration:line-through'><li>a<li><s>b</s></ul>", "- ~~a~~\n- ~~b~~"),
        ("<del>One. Two. Three.</del>", "~~One.~~ ~~Two.~~ ~~Three.~~"),
        ("<a style='text-decoration:none'>kept</a>", "kept"),
    ],
)
def test_struck_out_text_is_marked(markup, markdown):
    assert to_markdown(markup) == markdown


def test_two_columns_of_words_have_a_header_only_if_it_is_marked():
    assert to_markdown("<table><tr><td>Lead<td>Ana<tr><td>Deputy<td>Bo</table>") == "- Lead: Ana\n- Deputy: Bo"
    assert table("<tr><td><b>Land</b><td><b>Capital</b><tr><td>Peru<td>Lima") == [["Land", "Capital"], ["Peru", "Lima"]]


def test_a_table_may_open_with_a_group():
    rows = table("<tr><td colspan=3>EU<tr><td>a<td>1<td>2<tr><td colspan=3>US<tr><td>a<td>3<td>4")
    assert [row[0] for row in rows] == ["", "EU", "EU > a", "US", "US > a"]


def test_a_short_bold_line_heads_the_text_beneath_it_within_its_box():
    chunks = read(
        "<h1>Leave</h1><p><b>Peru</b><p>It is 30 days."
        "<div><p style='font-weight:700'>Chile<p>It is 15 days.</div><p><b>Note</b><p>Ask first."
    ).chunks
    assert [(chunk.heading, chunk.text.split("\n")[-1]) for chunk in chunks] == [
        ("Leave > Peru", "It is 30 days."),
        ("Leave > Chile", "It is 15 days."),
        ("Leave", "Ask first."),
    ]
