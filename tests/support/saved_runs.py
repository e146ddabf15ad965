"""Saved runs whose answers are chosen, so that each score can be worked out by hand."""

import json

from citewell.core.answer import Answer, Citation, Claim, Usage
from citewell.core.evidence import Evidence, Hit
from citewell.evals.cases import QuestionCase
from citewell.evals.records import Header, Record


def passage(name, text="Nothing much."):
    return Evidence(
        id=f"{name}:{text}", source="files", document_id=f"/wiki/{name}", uri=f"file:///wiki/{name}",
        title=f"Page {name}", locator="line 1", text=text,
    )  # fmt: skip


def hits(*names):
    return tuple(Hit(**passage(name).model_dump(), score=1) for name in names)


def claim(cited, text=None, quote=None):
    citation = Citation(evidence_id=cited.id, quote=quote or cited.text)
    return Claim(text=text or cited.text, verdict="supported", citations=(citation,))


def answer(*quoted, usage=None, **fields):
    """One claim for each passage, which repeats it. With none, the question is declined."""
    fields = {"claims": tuple(map(claim, quoted)), "status": "answered" if quoted else "not_found"} | fields
    return Answer(question="Why?", evidence=quoted, usage=Usage(**usage or {}), trace_id="0", **fields)


def asked(key, given, hits=None, rejected=(), error=None, **labels):
    case = QuestionCase(id=key, **{"question": "Why?", "is_searched": hits is not None} | labels)
    return Record(case=case, answer=given, hits=hits, rejected=rejected, error=error)


def save(path, *records, kind="questions", **fields):
    fields = {"cases": len(records), "settings": {}} | fields
    header = Header(citewell="0", started="2026-03-12T09:00:00", kind=kind, source="cases.yml", digest="0", **fields)
    path.write_text("".join(f"{json.dumps(row.model_dump(mode='json'))}\n" for row in (header, *records)))
    return path


def values(ran, *names):
    return tuple(ran.json["scores"][name]["value"] for name in names)


def problems(ran):
    return {failure["id"]: failure["problems"] for failure in ran.json["failures"]}
