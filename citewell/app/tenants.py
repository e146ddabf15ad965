"""A tenant is a home of its own. Tenants share a process and its models, and no database, cache or setting."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from citewell.app.storage import open_database
from citewell.core.errors import UsageError
from citewell.settings import DEFAULT_TENANT, Settings, load_settings
from citewell.stores.database import meta


def tenant_homes(home: Path, settings: Settings) -> Mapping[str, Path]:
    homes = {name: (home / Path(each.home).expanduser()).resolve() for name, each in settings.tenants.items()}
    if len(set(homes.values())) < len(homes):
        raise UsageError("Two tenants have one home, so each would see the other's documents. Correct [tenants].")
    _require_stores_apart(homes)
    return homes or {DEFAULT_TENANT: home}


def _require_stores_apart(homes: Mapping[str, Path]) -> None:
    """By what the stores say of themselves, as two URLs can lead to one."""
    owners: dict[str, str] = {}
    for name, home in homes.items():
        if len(homes) > 1 and (settings := load_settings(home)).store:
            with closing(open_database(home, settings)) as database, database.read() as connection:
                if (other := owners.setdefault(meta(connection, "store_id"), name)) != name:
                    raise UsageError(
                        f"The tenants {other} and {name} have one store, so each would see the other's documents. "
                        "Give each a database of its own."
                    )
