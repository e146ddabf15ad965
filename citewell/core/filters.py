"""Which documents a search looks at."""

from collections.abc import Iterable
from dataclasses import dataclass

from citewell.core.errors import UsageError
from citewell.core.words import well_formed

LABEL_KINDS = ("tags", "categories", "projects")
_LONGEST_NAME = 200

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Filters:
    """A document passes if it has any value of each list that is given. Case is ignored in labels."""

    collections: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    document: str = ""


NO_FILTERS = Filters()


def filters_of(collections: Names, tags: Names, categories: Names, projects: Names, document: str | None) -> Filters:
    """A blank value is refused, as an unset shell variable must not widen a search."""
    lists = [
        [given] if isinstance(given, str) else list(given or ()) for given in (collections, tags, categories, projects)
    ]
    if not all(value.strip() for values in (*lists, [] if document is None else [document]) for value in values):
        raise UsageError("A filter is empty. Give it a value, or leave it out.")
    first, second, third, fourth = (names_in(values) for values in lists)
    return Filters(first, second, third, fourth, well_formed(document or "").replace("\0", ""))


def names_in(given: str | Iterable[str]) -> tuple[str, ...]:
    names = (well_formed(name).replace("\0", "").strip() for name in ([given] if isinstance(given, str) else given))
    return tuple(dict.fromkeys(filter(None, names)))


def checked_collection(name: str) -> str:
    name = name.strip()
    if not name:
        raise UsageError("The collection's name is empty. Give a name, or leave the option out.")
    if len(name) > _LONGEST_NAME or not name.isprintable():
        raise UsageError(f"A collection's name is one line of at most {_LONGEST_NAME} characters.")
    return name
