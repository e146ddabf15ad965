"""What callers are told while PostgreSQL is away."""

from concurrent.futures import ThreadPoolExecutor

from tests.gateway.deployment import Deployment, bearer, call, post
from tests.support.monitor import MONITORED, Monitor, get
from tests.support.postgres import PASSWORD, with_pgvector
from tests.support.values import eventually


def test_each_service_says_503_and_stays_alive_and_all_go_on_afterwards(tmp_path, endpoint, cli, monkeypatch):
    settings = {
        "store": {"url_env": "STORE"},
        "auth": {"secret_env": "SECRET"},
        "embeddings": {"model": "remote-a", "base_url": endpoint.url},
        "retrieval": {"rerank_candidates": 0, "graph_hops": 0},
    }
    with with_pgvector() as postgres, Deployment(tmp_path / "site", **settings) as site:
        monkeypatch.setenv("STORE", postgres.new_database())
        monkeypatch.setenv("SECRET", "s" * 32)
        (file := tmp_path / "payroll.py").write_text("salaries = load()\n")
        assert cli("ingest", file, "--readers", "ana", "--home", site.home).code == 0
        token, api_token = (
            cli("token", "create", "ana", *more, "--home", site.home).out.strip() for more in ([], ["--for", "api"])
        )
        server, api = site.serve("code", *MONITORED), site.start("api", "--port", 0, "--no-worker", *MONITORED)
        site.register("code", url=server.url)
        gateway = site.start("gateway", "--port", 0, *MONITORED)
        # Its tokens are kept apart, so its calls reach the server during the outage.
        with Deployment(tmp_path / "apart", auth=settings["auth"]) as apart:
            apart.register("code", url=server.url)
            apart.gateway()
            apart_token = cli("token", "create", "ana", "--home", apart.home).out.strip()
            monitors = [Monitor(each).until("ok") for each in (server, api, gateway)]

            def serves():
                asked = {"name": "code_search_code", "arguments": {"pattern": "salaries"}}
                found = post(gateway.url, token, "tools/call", asked)
                read = get(f"{api.url}/documents/payroll.py", headers=bearer(api_token))
                return "load()" in found.text and "load()" in read.text

            assert serves()
            postgres.stop()
            with ThreadPoolExecutor(12) as pool:
                searched = pool.submit(call, apart.url, apart_token, "code_search_code", pattern="salaries")
                replies = [
                    pool.submit(post, gateway.url, token, "tools/list"),
                    pool.submit(get, f"{gateway.origin}/connections/github/callback?state=x"),
                    pool.submit(get, f"{api.url}/collections", headers=bearer(api_token)),
                    *(pool.submit(get, f"{each.origin}/healthz") for each in (server, api, gateway)),
                    *(pool.submit(get, f"{each.url}/healthz") for each in monitors),
                ]
            assert [reply.result().status_code for reply in replies] == [503] * len(replies)
            assert not [reply for reply in replies if PASSWORD in reply.result().text]
            assert searched.result()["isError"] and "hits" not in str(searched.result())
            assert [each.says("/livez") for each in monitors] == [(200, "ok")] * 3
            postgres.start()
            for monitor in monitors:
                monitor.until("ok")
            eventually(serves)
