"""Reads the view that `lineage` gives, and makes run events to build it from."""


def feeds(view):
    return {(edge["from"], edge["to"]) for edge in view["edges"] if edge["kind"] == "feeds"}


def columns(view, kind="value"):
    ends = [(edge["from"], edge["to"]) for edge in view["columns"] if edge["kind"] == kind]
    return {(f"{a['table']}.{a['column']}", f"{b['table']}.{b['column']}") for a, b in ends}


def event(job, inputs, outputs, namespace="n"):
    datasets = {
        key: [dict(zip(("namespace", "name"), name.split(), strict=True)) for name in names]
        for key, names in (("inputs", inputs), ("outputs", outputs))
    }
    return {
        "eventType": "COMPLETE",
        "eventTime": "2026-03-01T02:00:00Z",
        "run": {"runId": namespace + job},
        "job": {"namespace": namespace, "name": job},
        **datasets,
    }
