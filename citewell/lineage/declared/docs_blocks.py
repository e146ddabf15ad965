"""dbt's `{% docs name %}` blocks in Markdown."""

import re
import textwrap

from citewell.lineage.declarations import Declared, TermFacts
from citewell.lineage.declared.entries import distinct, problem

_TAG = re.compile(r"\{%[-+]?\s*(?:docs\s+(\w+)|enddocs)\s*[-+]?%\}")
_EXAMPLE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`")
_COMMENT = re.compile(r"(?s)\{#(?![\w-]+\}).*?(?:#\}|\Z)")
_RAW_TAG = re.compile(r"\{%-?\s*(?:end)?raw\s*-?%\}")


def looks_like_docs(text: str) -> bool:
    """A page that explains docs blocks shows them as code."""
    return bool(_TAG.search(text)) and any(_TAG.findall(_EXAMPLE.sub("", text)))


def is_overview(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def read_docs(text: str) -> Declared:
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n") if found[0].endswith("#}") else found[0], text)
    docs: dict[str, str] = {}
    terms: list[TermFacts] = []
    problems: list[str] = []
    tags = list(_TAG.finditer(text))
    line, counted = 1, 0
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        line, counted = line + text.count("\n", counted, tag.start()), tag.start()
        if not (name := tag[1]) or is_overview(name):
            continue
        if following is None or following[1]:
            problems.append(problem(line, f"the docs block '{name}' is not closed; add {{% enddocs %}}"))
            continue
        body = docs[name.lower()] = textwrap.dedent(_RAW_TAG.sub("", text[tag.end() : following.start()])).strip()
        spoken = " ".join(name.replace("_", " ").split()) or name
        lines = (line, line + text.count("\n", tag.start(), following.end()))
        terms.append(TermFacts(spoken, lines, body, distinct([name], besides=spoken)))
    return Declared(terms=tuple(terms), docs=docs, problems=tuple(problems))
