"""Paths of requests, with values in them."""

from urllib.parse import quote

from citewell.core.errors import UsageError
from citewell.core.words import well_formed


def path(template: str, *values: object) -> str:
    """Fills each {} with one step of a path, so that no value can reach another resource."""
    steps = [well_formed(str(value)) for value in values]
    if bad := [step for step in steps if step in ("", ".", "..")]:
        raise UsageError(f"'{bad[0]}' is not a name.")
    return template.format(*(quote(step, safe="") for step in steps))
