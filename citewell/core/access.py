"""Who is asking, and who may read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from citewell.core.errors import UsageError

LOCAL_TENANT = "local"
ANYONE = "*"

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

    def may_read(self, tenant: str, readers: Readers) -> bool:
        if tenant != self.tenant:
            return False
        if self.is_owner:
            return True
        names = {ANYONE, self.subject, *self.groups}
        return bool(readers) and all(names.intersection(group) for group in readers)

    def is_among(self, names: Sequence[str]) -> bool:
        """For what a setting opens to named readers: with none named, only the owner."""
        return self.may_read(LOCAL_TENANT, any_of(names) if names else NOBODY)


OWNER = Principal("owner", is_owner=True)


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
