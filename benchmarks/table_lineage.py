"""Table edges from compiled SQL alone, against dbt's own: python -m benchmarks.table_lineage DATA"""

import json
import sys
import tempfile
from pathlib import Path

from citewell import Citewell

# Each model as a bare query in a file of its name, and as a statement that creates its relation.
_FORMS = {"queries": "{sql}", "statements": "create table {relation} as (\n{sql}\n)"}


def _edges(models: list[dict[str, str]], form: str) -> set[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder, "project")).mkdir()
        for model in models:
            (project / f"{_last(model['relation'])}.sql").write_text(form.format(**model), "utf-8")
        with Citewell(Path(folder, "home")) as citewell:
            citewell.ingest(project, dialect=models[0]["dialect"], wait=False)
            return {(_last(edge["from"]), _last(edge["to"])) for edge in citewell.lineage()["edges"]}


def _last(name: str) -> str:
    return name.rpartition(".")[2].lower()


def measure(data: Path, form: str) -> dict[str, float]:
    right = found = wanted = 0
    for file in sorted(data.glob("*/models.jsonl")):
        models = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
        models = [{**model, "relation": model["relation"] or model["id"]} for model in models]
        gold = {(_last(parent), _last(model["relation"])) for model in models for parent in model["parent_tables"]}
        edges = _edges(models, form)
        right, found, wanted = right + len(gold & edges), found + len(edges), wanted + len(gold)
    scores = {"precision": right / found, "recall": right / wanted, "f1": 2 * right / (found + wanted)}
    return {"gold_edges": wanted, **{name: round(score, 3) for name, score in scores.items()}}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(json.dumps({name: measure(Path(sys.argv[1]), form) for name, form in _FORMS.items()}))
