import pytest

from citewell.core.errors import CitewellError
from citewell.lineage.declared.yaml_text import load_yaml


def test_load_yaml_gives_typed_values():
    assert load_yaml("a: &x {n: 1, ok: true}\nb: {<<: *x}\n") == {"a": {"n": 1, "ok": True}, "b": {"n": 1, "ok": True}}
    assert load_yaml("") is None


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: c: d\n", "line 2: this is not valid YAML"),
        ("a: 1\nb: 2026-02-30\n", "line 2: a value cannot be read"),
        ("a: !!python/name:os.getcwd\n", "line 1: this is not valid YAML"),
        ("a: &a [*a]\n", "line 1: the alias"),
        ("[" * 100_000, "line 1: .* nest"),
        ("[" * 150 + "]" * 150, "line 1: the YAML is nested"),
        (ALIAS_BOMB, "aliases expand"),
    ],
    ids=range(7),
)
def test_load_yaml_names_what_is_wrong(text, message):
    with pytest.raises(CitewellError, match=message):
        load_yaml(text)
