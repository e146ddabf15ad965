"""Seconds from `ingest` to an answer on a made-up dbt project: python -m benchmarks.large_project MODELS COMMITS"""

import json
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from citewell.app.demo_history import Revision, commit_all

_COLUMNS = 20
_START = datetime(2023, 1, 1, tzinfo=UTC)


def _sql(parents: list[str], threshold: int) -> str:
    left, right = (f"{{{{ {name} }}}}" for name in (parents[0], parents[-1]))
    columns = ",\n".join(
        f"        case when a.value_{n} > {n} then a.value_{n} else coalesce(b.value_{n}, 0) end as value_{n}"
        for n in range(_COLUMNS)
    )
    return (
        f"with a as (select * from {left}),\nb as (select * from {right}),\njoined as (\n    select\n        a.id,\n"
        f"{columns}\n    from a left join b on a.id = b.id\n    where a.value_0 > {threshold}\n)\n"
        "select * from joined\n"
    )


def _make_project(folder: Path, models: int, commits: int) -> tuple[str, datetime]:
    """Returns the model that the last commit but ten edited, and when."""
    chance = random.Random(0)
    parents = [
        [
            f"ref('model_{chance.randrange(n)}')" if n >= models // 10 else f"source('raw', 'table_{n}_{k}')"
            for k in (0, 1)
        ]
        for n in range(models)
    ]
    files = {f"models/model_{n}.sql": _sql(parents[n], 0) for n in range(models)} | {"dbt_project.yml": "name: large\n"}
    history = [Revision(_START, "Generated", "Start", dict(files))]
    for number in range(1, commits):
        n = chance.randrange(models)
        files |= (edit := {f"models/model_{n}.sql": _sql(parents[n], number)})
        history.append(Revision(_START + timedelta(hours=8 * number), "Generated", f"DATA-{number}: Edit", edit))
    (folder / "models").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    commit_all(folder, history)
    return Path(next(iter(history[-10].files))).stem, history[-10].time


def measure(models: int, commits: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        model, when = _make_project(Path(folder, "project"), models, commits)
        question = f"Why did {model} change on {when:%Y-%m-%d}, which job changed it, and what else does it touch?"
        seconds, outputs = {}, []
        for command in (["ingest", f"{folder}/project", "--no-wait"], ["ask", question]):
            started = time.monotonic()
            arguments = [sys.executable, "-m", "citewell", *command, "--json", "--home", f"{folder}/home"]
            outputs.append(json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, check=True).stdout))
            seconds[f"{command[0]}_seconds"] = round(time.monotonic() - started, 1)
    found = any(change["table"] == model for change in outputs[1]["changes"])
    return {**outputs[0]["lineage"], **seconds, "status": outputs[1]["status"], "found_the_edit": found}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(json.dumps(measure(*map(int, sys.argv[1:]))))
