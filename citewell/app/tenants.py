"""A tenant is a home of its own. Tenants share a process and its models, and no database, cache or setting."""

from collections.abc import Mapping
from pathlib import Path

from citewell.core.errors import UsageError
from citewell.settings import DEFAULT_TENANT, Settings


def tenant_homes(home: Path, settings: Settings) -> Mapping[str, Path]:
    homes = {name: (home / Path(each.home).expanduser()).resolve() for name, each in settings.tenants.items()}
    if len(set(homes.values())) < len(homes):
        raise UsageError("Two tenants have one home, so each would see the other's documents. Correct [tenants].")
    return homes or {DEFAULT_TENANT: home}
