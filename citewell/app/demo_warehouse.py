"""The sample company's warehouse, built by running its own models as they stood on each night."""

from collections.abc import Sequence
from datetime import timedelta
from graphlib import TopologicalSorter
from pathlib import Path, PurePosixPath

import duckdb

from citewell.app.demo_history import Revision
from citewell.lineage.templates.rendering import Package, Renderer


def build_warehouse(path: Path, raw_tables: str, history: Sequence[Revision]) -> None:
    building = path.with_suffix(".new")
    building.unlink(missing_ok=True)
    # A night's build runs what was on main the day before.
    nights = {revision.time.date() + timedelta(1): revision for revision in history}
    with duckdb.connect(str(building)) as warehouse:
        warehouse.execute(f"{raw_tables}; create schema staging; create schema marts")
        for night, revision in nights.items():
            for table, sql, is_incremental in _models(revision):
                if is_incremental and night != min(nights):  # days already published stay as they were
                    warehouse.execute(f"delete from {table} where report_date >= ?", [night])
                    warehouse.execute(f"insert into {table} select * from ({sql}\n) where report_date >= ?", [night])
                else:
                    is_stored = is_incremental or (night == max(nights) and table.startswith("marts."))
                    warehouse.execute(f"drop view if exists {table}")
                    warehouse.execute(f"create {'table' if is_stored else 'view'} {table} as {sql}")
    building.replace(path)


def _models(revision: Revision) -> list[tuple[str, str, bool]]:
    """Parents first: each one's table, its SQL, and whether it is incremental."""
    files = {PurePosixPath(name): text for name, text in revision.files.items() if name.endswith(".sql")}
    tables = {path.stem: f"{path.parent.name}.{path.stem}" for path in files}
    renderer = Renderer(Package("larkspout", {}, {}), dialect="duckdb")
    rendered = {path.stem: renderer.render(text, path.stem, incremental=False) for path, text in files.items()}
    parents = {name: [ref.name for ref in model.refs if ref.kind == "model"] for name, model in rendered.items()}
    models = []
    for name in TopologicalSorter(parents).static_order():
        sql = rendered[name].sql
        for placeholder, ref in rendered[name].relations.items():
            sql = sql.replace(placeholder, tables.get(ref.name) or f"raw.{ref.name.rpartition('.')[2]}")
        models.append((tables[name], sql, rendered[name].config.get("materialized") == "incremental"))
    return models
