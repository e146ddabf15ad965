import json

import pytest

from citewell.lineage.declared.reading import kind_of
from tests.support.lineage import event

RUN_RESULTS = "https://schemas.getdbt.com/dbt/run-results/v6.json"
EVENT = event("load", ["db raw.trips"], ["db mart.rides"])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("dbt_project.yml", "name: fleet\nversion: 2\nmodels:\n  fleet: {}\n"),
        ("ci.yml", "version: 2\njobs:\n  build:\n    steps:\n      - name: test\n"),
        ("Chart.yaml", "name: app\nsources:\n  - https://example.com\n"),
        ("llm.yml", "models:\n  - name: small\n    provider: local\n"),
        ("alerts.yml", "groups:\n  - name: disk\n    rules: []\n"),
        ("exporter.yml", "metrics:\n  - name: up\n    type: gauge\n"),
        ("manifest.json", '{"name": "App", "icons": []}'),
        ("run_results.json", json.dumps({"metadata": {"dbt_schema_version": RUN_RESULTS}, "results": []})),
        (
            "tickets.jsonl",
            json.dumps({"id": "T-1", "title": "Bad event", "text": json.dumps(EVENT), "event": EVENT}),
        ),
        ("README.md", "Write `{% docs x %}` so:\n```\n{% docs x %}y{% enddocs %}\n```\n"),
        ("schema.txt", "version: 2\nmodels:\n  - name: rides\n    columns: [{name: fare}]\n"),
    ],
    ids=lambda value: value[:16],
)
def test_other_files_have_no_kind(path, text):
    assert kind_of(path, text) is None
