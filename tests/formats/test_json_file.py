import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.ingest.formats.json_data import json_file
from citewell.ingest.formats.values import Original, UnreadableError


def read(text, encoding="utf-8"):
    (document,) = json_file.convert(Original("a.json", text.encode(encoding)))
    return document


def passages(text):
    return {chunk.locator: chunk.text for chunk in read(text).chunks}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_kept_as_written(encoding):
    text = (
        '{"n": 0, "on": false, "x": null, "v": 1.10, "e": 1E5, "id": 12345678901234567890123, "s": "", "t": "null",'
        ' "a_b": {"list": [1, "é"], "none": [], "odd": ["a,b", "\\ud800"]}, "sql": "select 1\\nfrom t", "n": NaN}'
    )
    assert read(text, encoding).text == (
        '- n: 0\n- on: false\n- x: null\n- v: 1.10\n- e: 1E5\n- id: 12345678901234567890123\n- s: ""\n- t: "null"\n'
        "- a_b:\n  - list: 1, é\n  - none: []\n  - odd:\n    - a,b\n    - \ufffd\n"
        "- sql:\n  ```\n  select 1\n  from t\n  ```\n- n (2): NaN"
    )


def test_records_are_found_by_path():
    jobs = [
        {"name": "load", "retry": {"times": 0}},
        {"name": "close", "steps": [{"run": "a"}, {"run": "b", "ok": False}]},
    ]
    text = json.dumps({"owner": "Ana", "night jobs": jobs})
    assert passages(text) == {
        "$.owner": "- owner: Ana",
        '$["night jobs"][0]': "- name: load\n- retry:\n  - times: 0",
        '$["night jobs"][1].name': "- name: close",
        '$["night jobs"][1].steps[0] to $["night jobs"][1].steps[1]': "| run | ok |\n| --- | --- |\n| a |  |\n| b | false |",
    }
    assert read(text).chunks[-1].heading == '["night jobs"][1].steps (close)'


def test_comments_and_trailing_commas():
    assert passages('{\n// In euros\n"url": "http://a/*,]", /* b */\n"list": [1, 2,],\n}') == {
        "$": "- url: http://a/*,]\n- list: 1, 2",
        "lines 2-3": "| Line | Comment |\n| --- | --- |\n| 2 | In euros |\n| 3 | b |",
    }


def test_a_code_fence_around_it_is_passed_over():
    assert passages('```json\n{"a": 1}\n```\n') == {"$": "- a: 1"}


def test_json_lines_are_found_by_line():
    assert passages('{"a": {"b": 1}}\n\n{"a": 2}\n') == {"line 1": "- a:\n  - b: 1", "line 3": "- a: 2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,\n"b": [1, 2', "cut short: the JSON stops on line 2"),
        ('{"a": 1,\n"b": "some wor', "cut short: the JSON stops on line 2"),
        ('{"a": 1}\n{"a": tr', "cut short: the JSON stops on line 2"),
        ('{"a": "\\u00', "cut short"),
        ('/* a\n b */ {"a": 1\n"b": 2}', "not valid JSON at line 3, column 1"),
        ("{'a': 1}", "not valid JSON at line 1, column 2"),
        (" \n", "it is empty"),
        ("[1,,]", "not valid JSON"),
        ("2026 was good", "not valid JSON"),
        pytest.param("[" * 201 + "]" * 201, "200 levels of nesting", id="deep"),
        pytest.param("[" * 100_000, "200 levels of nesting", id="very deep"),
    ],
)
def test_a_broken_file_is_named_with_its_line(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(text)


def test_the_deepest_nesting_allowed_is_read():
    assert "end" in read('{"a":' * 200 + '"end"' + "}" * 200).text


SHAPES = st.recursive(
    st.integers(1, 60),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from("abcd"), inner),
    max_leaves=30,
)


def filled(shape, path, words):
    """Each number in `shape` becomes that many words, which `words` maps to their path."""
    if isinstance(shape, dict):
        return {key: filled(inner, (*path, key), words) for key, inner in shape.items()}
    if isinstance(shape, list):
        return [filled(inner, (*path, position), words) for position, inner in enumerate(shape)]
    own = [f"word{len(words) + number}z" for number in range(shape)]
    words.update(dict.fromkeys(own, path))
    return " ".join(own)


@settings(max_examples=60)
@given(SHAPES)
def test_no_value_is_lost_and_each_is_within_its_locator(shape):
    words, found = {}, set()
    for chunk in read(json.dumps(filled(shape, (), words), sort_keys=True)).chunks:
        ends = [re.findall(r"\w+", end) for end in chunk.locator.split(" to ")]
        for word in re.findall(r"word\d+z", chunk.text):
            assert ends[0] <= [str(step) for step in words[word][: len(ends[0])]] <= ends[-1]
            found.add(word)
    assert found == set(words)
