import os

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from citewell.core.access import OWNER, Principal
from tests.support.values import CITEWELL, running

pytestmark = pytest.mark.anyio

FILES = {
    "open/jobs.py": "import os\n\n\ndef load_orders():\n    return '100%'\n",
    "open/run.py": "load_orders()\n",
    "open/.env": "load_orders=secret",
    "closed/pay.sql": "select load_orders, salary from pay",
}


@pytest.fixture
def folder(citewell, write):
    folder = write(FILES)
    citewell.ingest(folder / "closed", readers=["hr"])
    citewell.ingest(folder)
    return folder


async def call(citewell, principal, tool, **arguments):
    async with Client(citewell._workspace.server("code", principal)) as client:
        result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


@pytest.mark.parametrize(
    ("name", "tools"),
    [
        (
            "domain-search",
            {"search_domain": "hits", "get_document": "text", "get_document_chunks": "chunks", "list_filters": "tags"},
        ),
        ("code", {"search_code": "hits", "read_lines": "hits"}),
    ],
)
async def test_tools_are_typed_described_and_read_only(citewell, name, tools):
    async with Client(citewell._workspace.server(name, OWNER)) as client:
        listed = (await client.list_tools()).tools
    assert [tool.name for tool in listed] == list(tools)
    for tool in listed:
        assert tool.annotations.read_only_hint and tools[tool.name] in tool.output_schema["properties"]
        assert all(argument["description"] for argument in tool.input_schema["properties"].values())


async def test_exact_search_puts_the_definition_first_and_keeps_readers_and_skip_rules(citewell, folder):
    found = await call(citewell, Principal("sam"), "search_code", pattern="LOAD_ORDERS", reader="hr")
    assert [(hit["title"], hit["locator"]) for hit in found["hits"]] == [
        ("jobs.py", "lines 4-5, load_orders"),
        ("run.py", "line 1"),
    ]
    cut = await call(citewell, OWNER, "search_code", pattern="load_orders", limit=1)
    assert "1 of 3" in cut["notes"][0]
    assert len((await call(citewell, OWNER, "search_code", pattern="%"))["hits"]) == 1
    assert len((await call(citewell, OWNER, "search_code", pattern="load_orders", path="closed/"))["hits"]) == 1


async def test_line_ranges_come_only_from_readable_ingested_files(citewell, folder):
    hit = (await call(citewell, OWNER, "read_lines", path="open/jobs.py", first_line=4, last_line=99))["hits"][0]
    assert hit["text"] == "def load_orders():\n    return '100%'"
    assert hit["uri"] == f"{(folder / 'open/jobs.py').as_uri()}#L4-L5"
    assert "has 5 lines" in await call(citewell, OWNER, "read_lines", path="jobs.py", first_line=6)
    (folder / "late.py").write_text("x = 1")
    for path in ("pay.sql", str(folder / "open/.env"), str(folder / "late.py"), "open/../closed/pay.sql"):
        found = await call(citewell, Principal("sam"), "read_lines", path=path)
        assert found == {"hits": [], "notes": [f"No ingested file is named '{path}'."]}


async def test_a_name_that_fits_several_files_reads_each_and_long_ones_say_they_were_cut(citewell, write):
    citewell.ingest(write({"a/x.py": "a = 1", "b/x.py": "b = 1\n" * 500}), wait=False)
    found = await call(citewell, OWNER, "read_lines", path="x.py")
    assert [hit["locator"] for hit in found["hits"]] == ["line 1", "lines 1-400"]
    assert "cut short at lines 1-400 of 500" in found["notes"][0]


@pytest.mark.sqlite_only
async def test_stdio_serves_search_as_the_named_reader(home, folder):
    arguments = [*CITEWELL[1:], "serve", "domain-search", "--home", str(home), "--as", "sam"]
    environment = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "XDG_"))}
    async with Client(StdioServerParameters(command=CITEWELL[0], args=arguments, env=environment)) as client:
        found = (await client.call_tool("search_domain", {"query": "load_orders"})).structured_content
        empty = await client.call_tool("search_domain", {"query": " "})
    assert {hit["title"] for hit in found["hits"]} == {"jobs.py", "run.py"} and found["notes"] == []
    assert empty.is_error and "question is empty" in empty.content[0].text


@pytest.mark.sqlite_only
async def test_http_is_stateless_on_loopback_and_health_follows_the_back_end(home, folder):
    with running([*CITEWELL, "serve", "code", "--http", "--port", "0"], until="Serving") as (_, line):
        url = line.split()[-1]
        assert url.startswith("http://127.0.0.1:")
        for mode in ("auto", "legacy"):
            async with Client(url, mode=mode) as client:
                assert (await client.call_tool("search_code", {"pattern": "salary"})).structured_content["hits"]
        async with httpx2.AsyncClient() as http:
            assert (await http.post(url, json={}, headers={"Host": "other.example"})).status_code == 421
            health = url.replace("/mcp", "/healthz")
            assert (await http.get(health)).json() == {"status": "ok"}
            (home / "citewell.db").unlink()
            assert (await http.get(health)).status_code == 503
