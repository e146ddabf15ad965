"""From a source's accounts and groups to Citewell's users and groups."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from citewell.core.access import ANYONE, GRANTED, Readers, at_domain
from citewell.core.grants import Access, Account, Audience, Domain, Grantee, Group


class Identities:
    """An account stands for its email address, and for the names under which [identities] lists it."""

    def __init__(self, connector: str, listed: Mapping[str, Sequence[str]], if_unknown: Sequence[str]) -> None:
        self._connector = connector
        self._if_unknown = if_unknown
        self._names: dict[str, set[str]] = defaultdict(set)
        for name, entries in listed.items():
            for entry in entries:
                self._names[_lowered_if_address(entry.strip())].add(name)

    def readers(self, access: Access) -> Readers:
        """A level holds keys rather than people, so that a change of members rewrites no document."""
        levels = {tuple(sorted(set(map(self.key, level)))) for level in access}
        return () if () in levels else tuple(sorted(levels))

    def key(self, grantee: Grantee) -> str:
        match grantee:
            case Audience.PUBLIC:
                return ANYONE
            case Audience.UNKNOWN:
                own = "unknown"
            case Domain(name):
                own = f"domain/{name.lower()}"
            case _:
                own = f"{'group' if isinstance(grantee, Group) else 'account'}/{grantee.id}"
        return f"{GRANTED}{self._connector}/{own}"

    def names(self, grantee: Grantee, members: Iterable[Account] = ()) -> set[str]:
        match grantee:
            case Account(key, email, name):
                address = [email.lower()] * ("@" in email)
                return {*address, *self._listed(address), *self._listed_here("", key, name)}
            case Group(key, name):
                return self._listed_here("group:", key, name).union(*map(self.names, members))
            case Domain(name):
                ending = f"@{name.lower()}"
                addresses = (entry for entry in list(self._names) if _is_address(entry) and entry.endswith(ending))
                return {at_domain(name), *self._listed(addresses)}
            case _:
                return set(self._if_unknown) if grantee is Audience.UNKNOWN else set()

    def _listed_here(self, kind: str, *spellings: str) -> set[str]:
        # An account that calls itself `group:x` is not that group.
        own = (spelling for spelling in spellings if spelling and (kind or not spelling.startswith("group:")))
        return self._listed(f"{self._connector}:{kind}{spelling}" for spelling in own)

    def _listed(self, entries: Iterable[str]) -> set[str]:
        return {name for entry in entries for name in self._names.get(entry, ())}


def _is_address(entry: str) -> bool:
    return "@" in entry and ":" not in entry


def _lowered_if_address(entry: str) -> str:
    return entry.lower() if _is_address(entry) else entry
