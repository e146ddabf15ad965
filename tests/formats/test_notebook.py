import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.ingest.formats.notebook import LONGEST_OUTPUT, convert
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.office_files import locators_of, png

PICTURE = base64.b64encode(png()).decode()


def read(*cells, language="python", **options):
    notebook = {"nbformat": 4, "metadata": {"kernelspec": {"language": language}}, "cells": cells}
    (converted,) = convert(Original("a.ipynb", json.dumps(notebook).encode(), **options))
    return converted


def markdown(source):
    return {"cell_type": "markdown", "source": source.splitlines(keepends=True)}


def code(source, *outputs):
    return {"cell_type": "code", "source": source, "outputs": outputs}


def printed(text):
    return {"output_type": "stream", "text": text}


def shown(bundle):
    return {"output_type": "display_data", "data": bundle}


def test_cells_and_outputs_are_counted_from_one():
    converted = read(
        markdown("# Churn\nTrials are excluded."),
        code(""),
        code("mean(x)", printed("0."), printed("07\n")),
        language="R",
    )
    assert converted.title == "Churn"
    assert [(chunk.locator, chunk.heading, chunk.language, chunk.text) for chunk in converted.chunks] == [
        ("cell 1", "Churn", "markdown", "Trials are excluded."),
        ("cell 3", "Churn", "r", "mean(x)"),
        ("cell 3, output", "Churn", "text", "0.07"),
    ]


@pytest.mark.parametrize(
    ("source", "language"),
    [
        ("%%sql\nselect 1", "sql"),
        ("%sql\nselect 1", "sql"),
        ("%sql select 1", "sql"),
        ("%sql select 1\nprint(2)", "python"),
        ("%%time\nrun()", "python"),
        ("%md\nTrials are excluded.", "markdown"),
    ],
)
def test_a_magic_names_the_cells_language(source, language):
    assert [chunk.language for chunk in read(code(source)).chunks] == [language]


def test_a_frame_is_read_as_a_table():
    html = "<style>td {color: red}</style><table><thead><tr><th></th><th>refunds</th></tr></thead><tr><th>EU</th><td>0</td></tr></table>"
    converted = read(markdown("# Churn"), code("frame", shown({"text/html": html, "text/plain": "   refunds\nEU 0"})))
    assert (converted.chunks[-1].locator, converted.chunks[-1].text) == (
        "cell 2, output",
        "|  | refunds |\n| --- | --- |\n| EU | 0 |",
    )


def test_pictures_colours_and_progress_bars_leave_no_noise():
    source = f'![Funnel](data:image/png;base64,{PICTURE}) <img src="a.png"><script>draw()</script>`![a](b)`'
    figure = shown({"image/png": PICTURE, "text/plain": "<Figure size 640x480 with 1 Axes>"})
    failure = {"output_type": "error", "ename": "KeyError", "evalue": "'sku'", "traceback": ["\x1b[31m"]}
    cells = markdown(source), code("run()", printed("10%\r100%\r\n\x1b[1;32mdone\x1b[0m\n"), figure, failure)
    assert [chunk.text for chunk in read(*cells).chunks] == [
        "Picture: Funnel `![a](b)`",
        "run()",
        "100%\ndone\nKeyError: 'sku'",
    ]
    assert not read(*cells).pictures
    assert [(p.place.locator, p.data) for p in read(*cells, wants_pictures=True).pictures] == [
        ("cell 2, output", png())
    ]


def test_what_is_not_read_is_noticed():
    log = "".join(f"loaded {number:06} rows\n" for number in range(20_000))
    converted = read(code("load()", printed(log)), code("plot()", shown({"application/vnd.plotly.v1+json": {}})))
    assert len(converted.text) < 1.2 * LONGEST_OUTPUT
    assert "loaded 019999 rows" in converted.text
    assert all(line.endswith(" rows") for line in converted.text.split("\n") if line.startswith("loaded"))
    assert converted.notices == (
        "an output over 20,000 characters is read only in part (cell 1)",
        "an interactive output is not read (cell 2)",
    )


def test_format_3_is_read():
    cells = [
        {"cell_type": "heading", "level": 1, "source": ["Churn"]},
        {
            "cell_type": "code",
            "language": "python",
            "input": ["1 + 1"],
            "outputs": [{"output_type": "pyout", "text": ["2"]}],
        },
    ]
    (converted,) = convert(Original("a.ipynb", json.dumps({"worksheets": [{"cells": cells}]}).encode("utf-8-sig")))
    assert converted.text == "# Churn\n\n```python\n1 + 1\n```\n\n```text\n2\n```"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"cells": [', "cut short"),
        ('{"a": 1}', r"rename it to \.json"),
        ("{\n<<<<<<< HEAD\n", "merge conflict"),
        ("[" * 5000, "nesting"),
    ],
    ids=lambda value: value[:12],
)
def test_a_broken_notebook_is_named(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        list(convert(Original("a.ipynb", text.encode())))


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from([" ", "\n", "\n\n", "\n```\n"]), st.integers(1, 250)), max_size=5)
)
def test_no_word_is_lost_and_each_is_cited_to_its_cell(shapes):
    cells, expected = [], {}
    for position, (is_code, gap, count) in enumerate(shapes, 1):
        words, results = ([f"{letter}{position}x{number}y" for number in range(count)] for letter in "wr")
        cells.append(code(gap.join(words), printed(gap.join(results))) if is_code else markdown(gap.join(words)))
        expected |= {word: [f"cell {position}"] for word in words}
        expected |= {word: [f"cell {position}, output"] for word in results if is_code}
    converted = read(*cells)
    assert {word: locators_of(converted, word) for word in expected} == expected


@pytest.mark.parametrize(
    "source", ["Run <script-name> now.", "~~~\n<script>\n~~~", "- Add:\n  ```\n  <style> `\n  ```"]
)
def test_what_only_looks_like_a_script_hides_nothing(source):
    assert read(markdown(f"{source}\n\nThe end.")).text == f"{source}\n\nThe end."
