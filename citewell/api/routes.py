"""The routes, and the status that each kind of error gets."""

import logging
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, File, Form, HTTPException, Query, Request, Response, Security, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from citewell.api.guard import Guard, Users
from citewell.api.knowledge_base import KnowledgeBase
from citewell.api.shapes import Accepted, Failure, NewCollection, Removed, Search
from citewell.core.catalog import CollectionView
from citewell.core.document import DEFAULT_COLLECTION
from citewell.core.errors import CitewellError, LeftOutError, NoDocumentError, TooLargeError, UsageError, one_line
from citewell.core.evidence import DocumentView, SearchResult
from citewell.core.filters import filters_of
from citewell.core.jobs import JobStatus, State
from citewell.core.words import well_formed

_STATUSES = ((NoDocumentError, 404), (TooLargeError, 413), (LeftOutError, 415), (UsageError, 422), (CitewellError, 503))
_UPLOAD_FIELDS = frozenset({"file", "collection", "readers", "tags", "categories", "projects"})

Repeated = Annotated[list[str] | None, Form(description="Repeat the field, or separate values with commas.")]


def new_api(base: KnowledgeBase, admits: Users | str | None) -> FastAPI:
    failure: dict[str, Any] = {"model": Failure, "description": "One line that names the cause."}
    api = FastAPI(
        title="Citewell",
        version=version("citewell"),
        docs_url=None,  # both pages would load their scripts from another site
        redoc_url=None,
        responses={"4XX": failure, 503: failure},
        dependencies=[Security(HTTPBearer(auto_error=False))] if admits else [],  # for the schema; Guard checks it
        generate_unique_id_function=lambda route: route.name,
    )
    api.add_middleware(Guard, admits=admits, largest_upload=base.largest_upload)
    api.add_exception_handler(CitewellError, _explained)
    api.add_exception_handler(RequestValidationError, _explained)
    for router in (_collection_routes(base), _document_routes(base), _job_routes(base)):
        api.include_router(router)
    api.routes.extend(admits.door.metadata_routes if isinstance(admits, Users) else ())

    @api.get("/healthz")
    def health() -> dict[str, str]:
        try:
            base.check()
        except CitewellError as error:
            if not isinstance(admits, Users):
                raise
            logging.getLogger(__name__).warning("Unhealthy: %s", error)  # it may name a tenant, and anyone may ask
            raise HTTPException(503, "The API's log says why it is unhealthy.") from error
        return {"status": "ok"}

    return api


def _collection_routes(base: KnowledgeBase) -> APIRouter:
    routes = APIRouter()

    @routes.post("/create_collection", status_code=201, responses={200: {"model": CollectionView}})
    def create_collection(new: NewCollection, response: Response) -> CollectionView:
        """Safe to repeat: 200 if it exists already, and 409 if it exists with another rule for approval."""
        old = next((found for found in base.collections() if found.name == new.name.strip()), None)
        if old and old.requires_approval != new.requires_approval:
            raise HTTPException(409, f"'{old.name}' exists with another approval rule. See `citewell collection`.")
        response.status_code = 200 if old else 201
        return old or base.save_collection(new.name, new.description, new.requires_approval)

    @routes.get("/collections")
    def list_collections() -> list[CollectionView]:
        return base.collections()

    @routes.delete("/collections/{name:path}")
    def delete_collection(name: str) -> Removed:
        """With all its documents."""
        return Removed(removed=base.remove([], name))

    return routes


def _document_routes(base: KnowledgeBase) -> APIRouter:
    routes = APIRouter()

    async def require_known_fields(request: Request) -> None:
        # A misspelt or empty `readers` would leave the document open to all.
        form = await request.form()
        if unknown := form.keys() - _UPLOAD_FIELDS:
            raise UsageError(f"There is no field '{min(unknown)}'. Use: {', '.join(sorted(_UPLOAD_FIELDS))}.")
        if empty := [name for name in ("readers", "collection") if "" in form.getlist(name)]:
            raise UsageError(f"'{empty[0]}' is empty. Give it a value, or leave it out.")
        if len(form.getlist("file")) > 1:
            raise UsageError("Send one file in each request.")

    @routes.post("/process_document", status_code=202, dependencies=[Security(require_known_fields)])
    def process_document(
        file: Annotated[UploadFile, File(description="Its name's ending tells its format.")],
        response: Response,
        collection: Annotated[str, Form()] = DEFAULT_COLLECTION,
        readers: Repeated = None,
        tags: Repeated = None,
        categories: Repeated = None,
        projects: Repeated = None,
    ) -> Accepted:
        """Answers once the bytes are on disk. A file of the same name in the collection is replaced."""
        labels = {"tags": _split(tags), "categories": _split(categories), "projects": _split(projects)}
        job = base.upload(file.filename or "", file.file, collection, _split(readers), labels)
        response.headers["Location"] = f"/jobs/{job.id}"
        return Accepted(job_id=job.id, state=job.state)

    @routes.post("/search")
    def search(asked: Search) -> SearchResult:
        """A document passes if it has any value of each list that is given."""
        filters = filters_of(asked.collections, asked.tags, asked.categories, asked.projects, asked.document)
        return base.search(asked.query, asked.k, filters, asked.min_score)

    @routes.get("/documents/{document:path}")
    def get_document(document: str) -> DocumentView:
        """By its percent-encoded id, or the end of its path, such as `handbook/policy.pdf`."""
        return base.get(document)

    @routes.delete("/documents/{document:path}")
    def delete_document(document: str) -> Removed:
        """An uploaded file is deleted too; any other stays on disk."""
        return Removed(removed=base.remove([document], None))

    return routes


def _job_routes(base: KnowledgeBase) -> APIRouter:
    routes = APIRouter()

    @routes.get("/jobs")
    def list_jobs(state: State | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> list[JobStatus]:
        """Without a state, those that are not done."""
        return base.jobs([state] if state else ["failed", "running", "queued"], limit)

    @routes.get("/jobs/{job_id}")
    def get_job(job_id: str) -> JobStatus:
        """An upload is done once keyword search finds it; its vectors follow."""
        return base.job(job_id)

    @routes.post("/jobs/{job_id}/retry")
    def retry_job(job_id: str) -> JobStatus:
        """Queues a failed job again, and leaves any other as it is."""
        job = base.job(job_id)
        base.retry(job_id)
        return job.model_copy(update={"state": "queued", "attempts": 0, "error": ""}) if job.state == "failed" else job

    return routes


def _split(values: list[str] | None) -> list[str] | None:
    return None if values is None else [part for value in values for part in value.split(",")]


def _explained(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problem = next((p for p in error.errors() if p["type"] == "extra_forbidden"), error.errors()[0])
        error = UsageError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}.")
    elif isinstance(error, LeftOutError | TooLargeError):
        error.args = (f"The file was not accepted, as {error}.",)
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    return JSONResponse({"detail": well_formed(one_line(error, 800))}, status)
