"""How dbt names tables and owners, in properties files and in artifacts alike."""

import re

from citewell.lineage.declarations import ExposureFacts, Ref
from citewell.lineage.declared.entries import Entry, as_list, distinct, text_of
from citewell.lineage.model import unquoted

_CALL = re.compile(r"\b(ref|source)\s*\(([^()]*)\)")
_ARGUMENT = re.compile(r"""(?:\b(\w+)\s*=\s*)?(?:'([^']*)'|"([^"]*)"|(\d[\d.]*))""")
_METRIC = re.compile(r"""\bmetric(?:\(\s*["']|\.\w+\.)(\w+)""")
_VERSIONED_ID = re.compile(r"(.+)\.v(\d[\w.]*|\w+)")


def versioned(name: str, version: str) -> str:
    return (f"{name}_v{version.replace('.', '_')}" if version else name).lower()


def ref_of_call(text: str) -> Ref | None:
    """The table in `ref('x')`, `ref('package', 'x', v=2)` or `source('a', 'b')`."""
    if not (call := _CALL.search(text)):
        return None
    arguments = [(keyword, "".join(value).lower()) for keyword, *value in _ARGUMENT.findall(call[2])]
    names = [value for keyword, value in arguments if keyword not in ("v", "version")]
    if call[1] == "source":
        return Ref("source", ".".join(names)) if len(names) == 2 else None
    version = next((value for keyword, value in arguments if keyword in ("v", "version")), "")
    return Ref("model", versioned(names[-1], version), names[0] if len(names) > 1 else "") if names else None


def refs_in(text: str) -> list[Ref]:
    return [ref for call in _CALL.finditer(text) if (ref := ref_of_call(call[0]))]


def ref_of_id(unique_id: str) -> Ref | None:
    """The table in an id such as `model.shop.orders.v2`; tests, macros and metrics are none."""
    kind, package, name = [*text_of(unique_id).lower().split(".", 2), "", ""][:3]
    if not name or kind not in ("model", "seed", "snapshot", "source"):
        return None
    if kind == "source":
        return Ref("source", name)
    match = _VERSIONED_ID.fullmatch(name) if kind == "model" else None
    return Ref("model", versioned(match[1], match[2]) if match else name, package)


def parents_of(node: Entry) -> tuple[Ref, ...]:
    """What a manifest's node depends on, or what an exposure in a properties file lists."""
    refs = [*map(ref_of_id, node.child("depends_on").texts("nodes")), *map(ref_of_call, node.texts("depends_on"))]
    return tuple(dict.fromkeys(ref for ref in refs if ref))


def dotted(*parts: str) -> str:
    """Jinja keeps its case and quotes, since it has yet to be rendered."""
    return ".".join(part if "{" in part else unquoted(part).lower() for part in parts if part)


def meta_of(entry: Entry) -> Entry:
    return Entry({**entry.child("meta"), **entry.child("config", "meta")}, entry.lines)


def people(value: object) -> str:
    """One owner or several, each as text or as a name and an email address."""
    names = (Entry(one).text("name", "email") if isinstance(one, dict) else text_of(one) for one in as_list(value))
    return ", ".join(distinct(names))


class Owners:
    def __init__(self, groups: list[Entry]) -> None:
        self._of_group = {group.text("name"): people(group.get("owner")) for group in groups}

    def of(self, *entries: Entry) -> str:
        """From the first of these entries that names one. A group declared elsewhere stands for its owner."""
        for entry in entries:
            meta = meta_of(entry)
            group = entry.child("config").text("group") or entry.text("group")
            named = people(meta.get("owner") or meta.get("owners") or entry.get("owner"))
            if owner := named or (group and (self._of_group.get(group) or group)):
                return owner
        return ""


def is_enabled(entry: Entry) -> bool:
    return (entry.child("config").text("enabled") or entry.text("enabled")).lower() not in ("false", "no", "off")


def exposure_of(entry: Entry, owners: Owners) -> ExposureFacts:
    kind = entry.text("type").lower() or "dashboard"
    named = " ".join([*entry.texts("depends_on"), *entry.child("depends_on").texts("nodes")]).lower()
    metrics = tuple(_METRIC.findall(named))
    name, label = entry.text("name").lower(), entry.text("label")
    return ExposureFacts(name, entry.lines, parents_of(entry), label, kind, owners.of(entry), metrics)
