"""A file on an issue."""

from pathlib import PurePosixPath
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.times import in_utc
from citewell.connectors.errors import SourceError
from citewell.connectors.paths import path
from citewell.connectors.values import Content, File
from citewell.core.errors import TooLargeError
from citewell.core.json_values import at, text_at
from citewell.core.names import last_part
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.reading import require_readable_kind

_ADDRESS = "/secure/attachment/{}/{}"


async def attachment_content(api: JiraApi, issue: Any, attachment: Any) -> Content:
    own_id, name, size = text_at(attachment, "id"), last_part(text_at(attachment, "filename")), at(attachment, "size")
    require_readable_kind(PurePosixPath(name))
    limit = api.settings.max_file_bytes
    if isinstance(size, int) and size > limit:
        raise TooLargeError(limit)
    target = api.path("attachment/content/{}", own_id) if api.is_cloud else path(_ADDRESS, own_id, name)
    data = await api.site.download(target, limit)
    if isinstance(size, int) and len(data) != size:
        raise SourceError(
            f"{api.site.label} sent {len(data):,} bytes for a file of {size:,}. A sign-in page may stand before it."
        )
    return Content(
        url=api.page_of(_ADDRESS, own_id, name),
        title=f"{name} (attached to {text_at(issue, 'key')})",
        body=File(name, data),
        updated=iso_date(in_utc(text_at(attachment, "created"))),
        projects=(text_at(issue, "fields", "project", "key"), text_at(issue, "fields", "project", "name")),
    )
