"""Collections, and which of them require approval."""

from citewell.core.access import Principal
from citewell.core.catalog import CollectionView
from citewell.core.document import DEFAULT_COLLECTION
from citewell.core.errors import NoDocumentError
from citewell.stores.database import READABLE, SERVED, readable
from citewell.stores.engine import Connection, Database
from citewell.stores.lineage_writer import note_lineage_change


class DbCollections:
    def __init__(self, database: Database) -> None:
        self._database = database

    def listed(self, principal: Principal) -> list[CollectionView]:
        """To a reader, only those that hold something for them."""
        with self._database.read() as connection:
            counts = {
                row["name"]: row
                for row in connection.execute(
                    "SELECT d.collection AS name, count(DISTINCT d.id) AS documents, "
                    "count(*) FILTER (WHERE c.state = 'pending') AS pending, "
                    "count(*) FILTER (WHERE c.state = 'withdrawn') AS withdrawn "
                    f"FROM documents d JOIN chunks c ON c.document = d.id WHERE {READABLE} "
                    f"{'' if principal.is_owner else f'AND {SERVED}'} GROUP BY 1",
                    readable(connection, principal),
                )
            }
            rows = connection.execute("SELECT * FROM collections WHERE tenant = ?", (principal.tenant,))
            settings = {row["name"]: row for row in rows}
        created = [name for name, row in settings.items() if principal.is_owner and not row["is_removed"]]
        return [
            CollectionView.model_validate({**settings.get(name, {}), **counts.get(name, {}), "name": name})
            for name in sorted({*counts, *created})
        ]

    def named(self, principal: Principal, name: str) -> CollectionView:
        listed = {collection.name: collection for collection in self.listed(principal)}
        if name not in (*listed, DEFAULT_COLLECTION):
            raise NoDocumentError(f"There is no collection '{name}'. There are: {', '.join(listed) or 'none'}.")
        return listed.get(name, CollectionView(name=name))

    def save(self, tenant: str, name: str, description: str | None, approval: bool | None) -> None:
        """Creates the collection, or changes what is given."""
        with self._database.write() as connection:
            required_before = requires_approval(connection, tenant, name)
            query = "INSERT INTO collections (tenant, name) VALUES (?, ?) ON CONFLICT DO NOTHING"
            connection.execute(query, (tenant, name))
            connection.execute(
                "UPDATE collections SET description = coalesce(?, description), is_removed = 0, "
                "requires_approval = coalesce(?, requires_approval) WHERE tenant = ? AND name = ?",
                (description, approval, tenant, name),
            )
            if approval not in (None, required_before):
                apply_approval_rules(connection, tenant, name)

    def mark_removed(self, tenant: str, name: str) -> None:
        with self._database.write() as connection:
            query = "UPDATE collections SET is_removed = 1, description = '' WHERE tenant = ? AND name = ?"
            connection.execute(query, (tenant, name))


def requires_approval(connection: Connection, tenant: str, collection: str) -> bool:
    query = "SELECT 1 FROM collections WHERE tenant = ? AND name = ? AND requires_approval = 1"
    return connection.execute(query, (tenant, collection)).fetchone() is not None


def apply_approval_rules(connection: Connection, tenant: str, collection: str) -> None:
    """What nobody has judged waits or is served, as the collection now says."""
    old, new = ("open", "pending") if requires_approval(connection, tenant, collection) else ("pending", "open")
    connection.execute(
        "UPDATE chunks SET state = ? WHERE state = ? AND document IN "
        "(SELECT d.id FROM documents d JOIN acls a ON a.id = d.acl WHERE a.tenant = ? AND d.collection = ?)",
        (new, old, tenant, collection),
    )
    note_lineage_change(connection)
