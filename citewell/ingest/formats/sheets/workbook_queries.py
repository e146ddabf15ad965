"""The SQL of a workbook's data connections and its Power Query code, without connection strings."""

import base64
import re
import struct
from collections.abc import Callable, Iterator

from openpyxl.utils.escape import unescape

from citewell.core.passwords import LEFT_OUT, masked_settings
from citewell.ingest.formats.office.package import Part, setting
from citewell.ingest.formats.sheets.sheet import Query
from citewell.ingest.formats.values import UnreadableError
from citewell.ingest.formats.zips import ZIP_FAULTS, open_zip

_STRING = r'"(?:[^"]|"")*"'
_NAME = rf"#{_STRING}|[\w.]+"
_QUERY = re.compile(rf"^shared ({_NAME}) =", re.MULTILINE)
_SECRET = r"(?i:pwd|password|secret|token|api.?key|authorization)"
_ARGUMENT = re.compile(
    r"(?P<comment>//.*|/\*[\s\S]*?\*/)|(?P<call>\b(?:Odbc|OleDb|AdoDotNet)\.\w+\(\s*"
    rf'|(?:{_SECRET}\w*|#"[^"\n]*{_SECRET}[^"\n]*")\s*=\s*)?{_STRING}|(?P<name>#{_STRING})'
)
_CONNECTION_STRING = re.compile(
    r'(?:^"|[;?&"])\s*(?:pwd|password|uid|user id|dsn|driver|provider|data source|server|accountkey'
    r"|sig|\w*token|api.?key|\w*secret)\s*=|://[^/@\s]+:[^/@\s]+@|\bbearer ",
    re.IGNORECASE,
)


def read_queries(workbook: Part, notice: Callable[[str], None]) -> list[Query]:
    queries = list(_commands(workbook))
    for part in workbook.all_of("customXml"):
        data = part.data()
        # Other programs keep their own XML here, in any state.
        if b"DataMashup" in data[:400].replace(b"\0", b""):
            try:
                queries += _power_queries(part.xml().text or "")
            except (*ZIP_FAULTS, KeyError, UnreadableError):
                notice("its Power Query code could not be read; open it in Excel and save it again")
    return queries


def _commands(workbook: Part) -> Iterator[Query]:
    for connection in workbook.xml_of("connections"):
        command = unescape(setting(connection, "dbPr", "command")).replace("\r\n", "\n").strip()
        # Power Query's own connections only say SELECT * FROM [the query].
        if command and "Microsoft.Mashup" not in setting(connection, "dbPr", "connection"):
            yield Query(f"connection {connection.get('name', '')}".strip(), "sql", masked_settings(command))


def _power_queries(encoded: str) -> Iterator[Query]:
    """After a version and a length comes a zip that holds all queries in one file."""
    mashup = base64.b64decode(encoded)
    (size,) = struct.unpack_from("<I", mashup, 4)
    section = open_zip(mashup[8 : 8 + size]).read("Formulas/Section1.m").decode("utf-8-sig", "replace")
    _, *pieces = _QUERY.split(_ARGUMENT.sub(_masked, section.replace("\r\n", "\n")))
    for name, code in zip(pieces[::2], pieces[1::2], strict=True):
        shown_name = name.removeprefix("#").strip('"')
        yield Query(f"query {shown_name}", "powerquery", code.strip().removesuffix(";"))


def _masked(match: re.Match[str]) -> str:
    if match["name"] or not (match["call"] or _CONNECTION_STRING.search(match[0])):
        return match[0]
    call = match["call"] or ""
    line_ends = "\n" * match[0].count("\n", len(call))  # so that the lines after it keep their numbers
    return ("/* left out */" if match["comment"] else f'{call}"{LEFT_OUT}"') + line_ends
