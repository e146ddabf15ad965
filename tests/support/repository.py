"""A real git repository whose commits have chosen dates."""

import os
import subprocess
from pathlib import Path

PROJECT = "name: shop\nprofile: shop_duckdb\n"
# raw.orders -> stg_orders -> orders -> revenue, and raw.people -> people beside them.
SHOP = {
    "dbt_project.yml": PROJECT,
    "models/sources.yml": "sources:\n  - name: raw\n    tables:\n      - name: orders\n      - name: people\n",
    "models/stg_orders.sql": "select id, amount, fee, status, day from {{ source('raw', 'orders') }}\n",
    "models/orders.sql": "select id, amount, fee, status, day\nfrom {{ ref('stg_orders') }}\n",
    "models/revenue.sql": "select day, sum(amount) as total, count(*) as n from {{ ref('orders') }} group by 1\n",
    "models/people.sql": "select id, name from {{ source('raw', 'people') }}\n",
}


class Repository:
    def __init__(self, path: Path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments, when="2026-01-01T12:00:00Z", author="Ada"):
        identity = {"NAME": author, "EMAIL": "someone@example.com", "DATE": when}
        environment = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()
        }
        environment |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        ran = subprocess.run(
            ["git", "-C", self.path, *arguments], env=environment, check=True, capture_output=True, text=True
        )
        return ran.stdout.strip()

    def commit(self, when, message, files, author="Ada"):
        """A file's value is its text, None to remove it, or (old, new) to edit it. Returns the hash."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, tuple):
                assert content[0] in path.read_text()
                path.write_text(path.read_text().replace(*content))
            else:
                path.write_text(content)
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "-m", message, when=when if "T" in when else f"{when}T12:00:00Z", author=author)
        return self.git("rev-parse", "HEAD")
