"""Who is asking, and who may read."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell.core.errors import UsageError

LOCAL_TENANT = "local"
ANYONE = "*"
# Opens the key of a source's account or group. Only a stored membership gives a principal such a name.
GRANTED = "\x1f"

# Groups of alternatives that must all be met, such as a space's members AND a page's restriction.
Readers = tuple[tuple[str, ...], ...]

EVERYONE: Readers = ((ANYONE,),)
NOBODY: Readers = ()


@dataclass(frozen=True)
class Principal:
    subject: str
    tenant: str = LOCAL_TENANT
    groups: frozenset[str] = frozenset()
    is_owner: bool = False

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for name in (ANYONE, self.subject, *self.groups) if not name.startswith(GRANTED))

    @property
    def names_in_sources(self) -> frozenset[str]:
        """Those under which a source's accounts and groups may be recorded: an address also counts for its domain."""
        user, at, domain = self.subject.rpartition("@")
        # In lower case a Kelvin sign is a k, and the address someone else's.
        if not (user and at and self.subject in self.names and unicodedata.is_normalized("NFC", self.subject)):
            return self.names
        return self.names | {self.subject.lower(), at_domain(domain)}

    def may_read(self, tenant: str, readers: Readers, granted: Collection[str] = ()) -> bool:
        if tenant != self.tenant:
            return False
        if self.is_owner:
            return True
        return bool(readers) and all(any(name in self.names or name in granted for name in group) for group in readers)

    def is_among(self, names: Sequence[str]) -> bool:
        """For what a setting opens to named readers: with none named, only the owner."""
        return self.may_read(LOCAL_TENANT, any_of(names) if names else NOBODY)


OWNER = Principal("owner", is_owner=True)


def at_domain(domain: str) -> str:
    return f"{GRANTED}@{domain.lower()}"


def principal_named(reader: str | None) -> Principal:
    """The principal for `NAME[,GROUP…]`, or the local owner for None."""
    if reader is None:
        return OWNER
    subject, *groups = (name.strip() for name in reader.split(","))
    if not subject:
        raise UsageError("The reader has no name. Give NAME or NAME,GROUP,GROUP.")
    return Principal(subject, groups=frozenset(filter(None, groups)))


def any_of(names: Iterable[str]) -> Readers:
    """Readers met by any one of these users or groups."""
    group = tuple(sorted({name.strip() for name in names} - {""}))
    if not group:
        raise UsageError("The list of readers is empty. Name users or groups, or '*' for everyone.")
    return (group,)
