"""Reads a file that declares something, once it is known for its kind."""

from citewell.lineage.declared.reading import kind_of, read_declared


def read(kind, path, text):
    assert kind_of(path, text) == kind
    return read_declared(kind, path, text)


def properties(text):
    return read("properties", "models/schema.yml", text)
