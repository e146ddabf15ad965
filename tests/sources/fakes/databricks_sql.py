"""The fake workspace's SQL warehouse, which runs what it is sent on an empty DuckDB that can reach no file."""

import json
import re

import duckdb
import sqlglot

from tests.sources.fakes.databricks_scim import refusal
from tests.sources.fakes.service import route

STATEMENTS = "/api/2.0/sql/statements"
WAREHOUSE = "0a1b2c3d4e5f6789"
_CHUNK = 400
_TYPES = {"INTEGER": "INT", "BIGINT": "LONG", "HUGEINT": "LONG", "VARCHAR": "STRING"}


class Statements:
    def __init__(self):
        super().__init__()
        self.rows = {}  # for a table's full name, the DuckDB query that gives its rows
        self.statements = {}  # by id: the request, and its state
        self.is_slow = False
        self.ignores_cancel_on_timeout = False
        self.cuts_at = None  # the number of rows at which the byte limit is met

    @route("GET", "/api/2.0/sql/warehouses/{key}")
    def get_warehouse(self, request, key):
        if key != WAREHOUSE:
            raise refusal(404, "RESOURCE_DOES_NOT_EXIST", f"SQL warehouse {key} does not exist.")
        return {"id": key, "name": "Analysts", "state": "STOPPED"}

    @route("POST", STATEMENTS)
    def submit(self, request):
        asked = request.json
        self.get_warehouse(request, asked["warehouse_id"])
        if not re.fullmatch(r"(0|[5-9]|[1-4]\d|50)s", asked.get("wait_timeout", "10s")):
            raise refusal(400, "INVALID_PARAMETER_VALUE", "wait_timeout must be 0s, or from 5s to 50s")
        key = f"statement-{len(self.statements)}"
        self.statements[key] = statement = {**asked, "user": request.user, "state": "RUNNING"}
        if self.is_slow:
            if asked.get("on_wait_timeout") == "CANCEL" and not self.ignores_cancel_on_timeout:
                statement["state"] = "CANCELED"
            return {"statement_id": key, "status": {"state": statement["state"]}}
        try:
            columns, rows = self._run(statement)
        except (duckdb.Error, PermissionError) as error:
            failure = {"error_code": "BAD_REQUEST", "message": str(error)}
            statement["state"] = "FAILED"
            return {"statement_id": key, "status": {"state": "FAILED", "error": failure}}
        statement |= {"state": "SUCCEEDED", "rows": (kept := rows[: self.cuts_at or asked.get("row_limit")])}
        manifest = {"schema": {"columns": columns}, "total_row_count": len(kept), "truncated": len(kept) < len(rows)}
        result = self.chunk(request, key, 0)
        return {"statement_id": key, "status": {"state": "SUCCEEDED"}, "manifest": manifest, "result": result}

    @route("GET", STATEMENTS + "/{key}/result/chunks/{number}")
    def chunk(self, request, key, number):
        rows, end = self.statements[key]["rows"], (int(number) + 1) * _CHUNK
        link = {"next_chunk_internal_link": f"{STATEMENTS}/{key}/result/chunks/{int(number) + 1}"}
        return ({"data_array": rows[end - _CHUNK : end]} if rows else {}) | (link if rows[end:] else {})

    @route("POST", STATEMENTS + "/{key}/cancel")
    def cancel(self, request, key):
        self.statements[key]["state"] = "CANCELED"
        return {}

    def _run(self, statement):
        query = sqlglot.parse_one(statement["statement"], "databricks")
        with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as database:
            for table in [table for table in query.find_all(sqlglot.exp.Table) if table.db]:
                name = f"{table.catalog or statement.get('catalog', 'hive_metastore')}.{table.db}.{table.name}"
                if name not in self.rows:
                    raise PermissionError(f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {name} cannot be found.")
                if not self.may_select(statement["user"], name):
                    raise PermissionError(f"[INSUFFICIENT_PERMISSIONS] User does not have SELECT on '{name}'.")
                database.execute(f'CREATE OR REPLACE VIEW "{name}" AS {self.rows[name]}')
                table.replace(sqlglot.exp.table_(name, quoted=True, alias=table.alias_or_name))
            result = database.execute(query.sql("duckdb"))
            columns = [{"name": name, "type_name": _type_name(str(kind))} for name, kind, *_ in result.description]
            return columns, [list(map(_as_text, row)) for row in result.fetchall()]


def _type_name(kind):
    return "ARRAY" if kind.endswith("]") else _TYPES.get(kind, kind.partition("(")[0])


def _as_text(cell):
    return None if cell is None else json.dumps(cell) if isinstance(cell, bool | list | dict) else str(cell)
