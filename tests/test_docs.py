"""The manual against the code: what one has, the other has too."""

import inspect
import re
import tomllib
from typing import get_args
from urllib.parse import urlsplit

import pytest
from pydantic import BaseModel
from typer.main import get_command

import citewell
from citewell import Citewell, connectors
from citewell.cli.main import app
from citewell.connectors.registry import connection, connector_type, installed
from citewell.gateway.registry import Entry
from citewell.settings import Settings
from tests.support.manual import PAGES, ROOT, blocks, code_in, page, rows, tokens


def links_in(path):
    inline = (child for token in tokens(path.read_text("utf-8")) for child in token.children or ())
    addresses = (urlsplit(address) for child in inline if (address := child.attrGet("href") or child.attrGet("src")))
    return [((path.parent / to.path).resolve() if to.path else path, to.fragment) for to in addresses if not to.scheme]


def anchors_in(path):
    parsed = tokens(path.read_text("utf-8"))
    headings = (parsed[n + 1].content for n, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_link_is_dead():
    anchors = {path: anchors_in(path) for path in PAGES}
    links = [(path.name, target, anchor) for path in PAGES for target, anchor in links_in(path)]
    assert [link for link in links if not link[1].exists() or (link[2] and link[2] not in anchors[link[1]])] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) - {target for target, _ in links_in(readme)} == set()


def options_by_command(group=None, prefix=""):
    found = {}
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= options_by_command(command, f"{name} ")
        else:
            spellings = (spelling for each in command.params for spelling in (*each.opts, *each.secondary_opts))
            found[prefix + name] = {spelling for spelling in spellings if spelling.startswith("-")}
    return found


def test_the_commands_and_their_options_are_those_listed():
    text, real = page("commands.md"), options_by_command()
    usages = (usage for row in rows(text, "Command") for usage in code_in(row[0]))
    listed = {re.match(r"[a-z]+( [a-z]+)?", usage)[0]: {"--home"} for usage in usages}
    for options, commands, _ in rows(text, "For"):
        for command in code_in(commands):
            listed[command] |= {option.split()[0] for option in code_in(options)}
    assert listed == {name: options - {"--json"} for name, options in real.items()}


def keys_of(annotation):
    """At every depth."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return set(fields).union(*(keys_of(field.annotation) for field in fields.values()))
    return set().union(*map(keys_of, get_args(annotation)))


def keys_in(*names):
    text = "\n".join(map(page, names))
    return set(re.findall(r"\w+", " ".join([*code_in(text), *blocks(text, "toml")])))


def test_each_key_is_on_the_page_named_for_its_table():
    places = {
        table: re.search(r"\]\(([^#)]*)", where)[1] or "configuration.md"
        for tables, where in rows(page("configuration.md"), "Tables")
        for table in re.findall(r"\[(\w+)", tables)
    }
    assert set(places) == set(Settings.model_fields)
    for table, field in Settings.model_fields.items():
        assert keys_of(field.annotation) - keys_in(places[table]) == set(), table
    for kind in installed():
        keys = keys_of(connector_type(kind).settings_type)
        assert keys - keys_in("sources.md", f"sources/{kind}.md") == set(), kind
    assert keys_of(Entry) - keys_in("gateway.md", "adding-a-source.md") == set()


def test_the_defaults_shown_are_the_defaults():
    lines = blocks(page("configuration.md"), "toml")[0].splitlines()
    shown = tomllib.loads("\n".join(line for line in lines if "# example" not in line))
    assert Settings.model_validate(shown).model_dump() == Settings().model_dump()


@pytest.mark.parametrize("path", [path for path in PAGES if "```toml" in path.read_text("utf-8")], ids=lambda p: p.stem)
def test_the_settings_in_examples_are_valid(path):
    for tables in map(tomllib.loads, blocks(path.read_text("utf-8"), "toml")):
        for entry in tables.pop("servers", {}).values():  # of a registry
            Entry.model_validate(entry)
        tables.pop("project", None)  # of a pyproject.toml
        for name, table in Settings.model_validate(tables).connectors.items():
            if table.type in installed():
                connection(name, table)


def test_the_public_names_and_calls_are_those_listed():
    text = page("python.md")
    names = {code_in(module)[0]: set(code_in(names)) for module, names in rows(text, "Import from")}
    assert names == {module.__name__: set(module.__all__) for module in (citewell, connectors)}
    calls = (call.lstrip(".").partition("(") for row in rows(text, "Call") for call in code_in(row[0]))
    listed = {name: re.findall(r"(?:^|, )\*?(\w+)", parameters) for name, _, parameters in calls}
    methods = {name: method for name, method in vars(Citewell).items() if not name.startswith("_")}
    methods["Citewell"] = Citewell.__init__
    assert listed == {name: list(inspect.signature(method).parameters)[1:] for name, method in methods.items()}


def test_the_layers_drawn_are_those_that_are_checked():
    text = page("architecture.md")
    layers, *rules = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    drawn = re.findall(r'\["(.+?)"\]', blocks(text, "mermaid")[-1])
    assert [label.split(", ") for label in drawn] == [layer.split(" | ") for layer in layers["layers"]]
    barred = {f"citewell.{code_in(row[0])[0]}": code_in(row[2]) for row in rows(text, "Package") if row[2]}
    assert {package: {f"citewell.{name}" for name in names} for package, names in barred.items()} == {
        rule["source_modules"][0]: set(rule["forbidden_modules"]) for rule in rules
    }
