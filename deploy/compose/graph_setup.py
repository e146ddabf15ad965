"""Gives ArcadeDB a database, an account that writes and one that only reads. It may be run again."""

import os
import sys
from typing import Any

import httpx2

_DATABASE = "citewell"
_RIGHTS = {
    "writer": (["updateSchema"], ["createRecord", "readRecord", "updateRecord", "deleteRecord"]),
    "reader": ([], ["readRecord"]),
}


def request(method: str, path: str, **options: Any) -> Any:
    root = ("root", os.environ["ROOT_PASSWORD"])
    reply = httpx2.request(method, f"{os.environ['SERVER']}/api/v1/{path}", auth=root, timeout=60, **options)
    if reply.is_error:
        sys.exit(f"ArcadeDB answers {reply.status_code} to {method} {path}. Check its passwords, and see its log.")
    return reply.json()["result"]


def set_up() -> None:
    if _DATABASE not in request("GET", "databases"):
        request("POST", "server", json={"command": f"create database {_DATABASE}"})
    users = {user["name"] for user in request("GET", "server/users")}
    for name, (on_database, on_records) in _RIGHTS.items():
        group = {"database": _DATABASE, "name": name, "access": on_database, "types": {"*": {"access": on_records}}}
        request("POST", "server/groups", json=group)
        user = {"name": name, "password": os.environ[f"{name.upper()}_PASSWORD"], "databases": {_DATABASE: [name]}}
        request("PUT" if name in users else "POST", "server/users", params={"name": name}, json=user)


if __name__ == "__main__":
    set_up()
