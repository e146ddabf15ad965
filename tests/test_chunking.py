from hypothesis import given
from hypothesis import strategies as st

from citewell.ingest.code import split_code
from citewell.ingest.markdown import read_markdown
from citewell.ingest.spans import MAX_CHARACTERS


def places(chunks):
    return [(chunk.heading, chunk.first_line, chunk.last_line) for chunk in chunks]


def test_markdown_splits_at_headings_and_keeps_their_path():
    page = read_markdown(
        "---\ntitle: Metrics\n---\n# Metrics\nIntro.\n\n## Revenue\n### Net\nAfter refunds.\n\n"
        "```sh\n# not a heading\n```\n\nChurn\n-----\nMonthly.\n## Empty\n"
    )
    assert places(page.chunks) == [
        ("Metrics", 5, 5),
        ("Metrics > Revenue > Net", 9, 13),
        ("Metrics > Churn", 17, 17),
        ("Metrics > Empty", 18, 18),
    ]
    assert page.chunks[1].locator == "lines 9-13, Metrics > Revenue > Net"
    assert page.chunks[1].fragment == "#L9-L13"


def test_front_matter_that_holds_facts_is_searchable():
    assert read_markdown("---\nowner: Finance\n---\nText.").chunks[0].text == "owner: Finance"


def test_one_huge_section_is_split_at_sentences_with_overlap():
    chunks = read_markdown(" ".join(f"Sentence number {n} is here." for n in range(300))).chunks
    assert len(chunks) > 5
    for before, after in zip(chunks, chunks[1:], strict=False):  # noqa: RUF007
        assert before.text.endswith("here.") and after.text.startswith("Sentence")
        assert after.text[:40] in before.text


def test_a_long_listing_in_markdown_is_cut_as_code():
    listing = "\n".join(f"  column_{n} integer," for n in range(150))
    chunks = read_markdown(f"Before.\n\n```sql\n{listing}\n```\n\nAfter.").chunks
    assert [chunk.language for chunk in chunks] == ["markdown", *["sql"] * (len(chunks) - 2), "markdown"]


def test_python_splits_at_definitions_with_their_comments_and_decorators():
    source = 'import os\n\n# Why.\n@cache\ndef a():\n    return """\ndef not_one():\n"""\n\nLIMIT = 3\n\nclass B:\n    pass\n'
    assert places(split_code(source, "python")) == [("", 1, 1), ("a", 3, 8), ("", 10, 10), ("B", 12, 13)]


def test_a_long_class_splits_at_its_methods():
    source = "class Big:\n" + "".join(f"    def m{n}(self):\n        return {'1 + ' * 100}1\n" for n in range(4))
    assert [chunk.heading for chunk in split_code(source, "python")] == ["Big", *(f"Big > m{n}" for n in range(4))]


def test_other_languages_split_at_definitions():
    sql = "create or replace view sales.a as\nselect 1;\n\n-- Nightly.\ninsert into b\nselect 2;\n"
    assert places(split_code(sql, "sql")) == [("sales.a", 1, 2), ("b", 4, 6)]
    script = "export function a() {\n  if (x) {\n  }\n}\nconst b = (x) => {\n}\n"
    assert places(split_code(script, "javascript")) == [("a", 1, 4), ("b", 5, 6)]
    schema = "models:\n" + "".join(f"  - name: m{n}\n    description: {'word ' * 100}\n" for n in range(3))
    assert [chunk.heading for chunk in split_code(schema, "yaml")] == [f"models > m{n}" for n in range(3)]


LINES = st.one_of(
    st.sampled_from(
        ["", "# Top", "## Sub", "- item", "def f():", "  - name: a", "key:", "with a as (", "-- why", "\x0c"]
    ),
    st.text("ab é。.\t\u2028", max_size=60),
    st.builds(lambda word, times: f"{word} " * times, st.text("xyz.", min_size=1, max_size=9), st.integers(1, 400)),
    st.just("x" * 3000),
)


@given(st.lists(LINES, max_size=25), st.sampled_from(["markdown", "python", "sql", "yaml", "code"]))
def test_chunks_lose_no_line_and_each_locator_points_at_its_text(lines, language):
    text = "\n".join(lines)
    chunks = read_markdown(text).chunks if language == "markdown" else split_code(text, language)
    covered = set()
    for chunk in chunks:
        assert chunk.text in "\n".join(lines[chunk.first_line - 1 : chunk.last_line])
        assert 0 < len(chunk.text) <= MAX_CHARACTERS
        covered.update(range(chunk.first_line - 1, chunk.last_line))
    for number, line in enumerate(lines):
        assert number in covered or not line.strip() or any(line.lstrip("# ") in chunk.heading for chunk in chunks)
    for letter in "xyz":
        assert sum(chunk.text.count(letter) for chunk in chunks) >= text.count(letter) - text.count("key:")


HTML_TABLE = "<table>\n<tr><th>Level</th><th>Pay</th></tr>\n\n    <tr><td>Junior</td><td>$70k</td></tr>\n</table>"


def test_a_table_in_html_becomes_rows_that_cite_its_lines():
    chunks = read_markdown(f"# Pay\nSee below.\n\n{HTML_TABLE}\n\nIt rises yearly.\n").chunks
    assert places(chunks) == [("Pay", 2, 2), ("Pay", 4, 8), ("Pay", 10, 10)]
    assert chunks[1].text == "| Level | Pay |\n| --- | --- |\n| Junior | $70k |"


def test_a_table_in_html_that_is_unclosed_or_only_shown_stays_as_written():
    for text in (HTML_TABLE.removesuffix("\n</table>"), f"```html\n{HTML_TABLE}\n```", f"<!--\n{HTML_TABLE}\n-->"):
        assert [chunk.text for chunk in read_markdown(text).chunks] == [text]
