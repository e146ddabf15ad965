"""A company's services as processes that share PostgreSQL and an ArcadeDB server, each with a home of its own."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count

import httpx2
import psycopg

from citewell.auth.http import trusted
from tests.gateway.deployment import Deployment, bearer, message_in, post
from tests.support.arcadedb import READER, WRITER, scratch_arcadedb
from tests.support.balancer import Balancer
from tests.support.endpoint import Endpoint, unused_url
from tests.support.monitor import MONITORED, Monitor, get
from tests.support.postgres import with_pgvector
from tests.support.values import CITEWELL, eventually


class Cluster:
    """A process's name is its home's, its `application_name` in PostgreSQL, and part of its path at the endpoint."""

    def __init__(self, folder, stack: ExitStack):
        self.folder, self._stack, self._numbers = folder, stack, count()
        self.postgres = stack.enter_context(with_pgvector())
        self.store_url = self.postgres.new_database()
        self.graph = stack.enter_context(scratch_arcadedb()).new_database()
        self.endpoint = stack.enter_context(Endpoint())
        self.balancer = stack.enter_context(Balancer())
        self.url = f"{unused_url()}/mcp"
        self.services = {}  # those that no test has ended
        self.accepted = {}  # by name, the text of the last upload that got a 202

        site = self._site("gateway")
        site.register("search", url=f"{self.balancer.url}/mcp")
        self.services["gateway"] = site.start("gateway", "--port", httpx2.URL(self.url).port, *MONITORED)
        self.services["api"] = self._site("api").start("api", "--port", 0, "--no-worker", *MONITORED)
        self.token, self.api_token = (self._token(site, *more) for more in ([], ["--for", "api"]))
        self.fill(workers=0)

    def fill(self, workers=2):
        """Starts what is missing, as an orchestrator would, and waits until all are ready."""
        for _ in range(workers - len(self.named("worker"))):
            name = f"worker-{next(self._numbers)}"
            self.services[name] = self._site(name).start("worker", *MONITORED)
        for _ in range(2 - len(self.named("search"))):
            site = self._site(name := f"search-{next(self._numbers)}")
            del site.environment[WRITER]
            self.services[name] = site.serve("domain-search", "--url", f"{self.balancer.url}/mcp", *MONITORED)
        self.balancer.back_ends += [
            url for name in self.named("search") if (url := self.services[name].url) not in self.balancer.back_ends
        ]
        for monitor in self.monitors:
            monitor.until("ok")

    def named(self, kind):
        return [name for name in self.services if name.startswith(kind)]

    def kill(self, name):
        self.services.pop(name).stop()

    @property
    def monitors(self):
        return [Monitor(service) for service in self.services.values()]

    def upload(self, name, text):
        url, files = f"{self.services['api'].url}/process_document", {"file": (name, text.encode())}
        reply = httpx2.post(url, files=files, headers=bearer(self.api_token), verify=trusted(), timeout=120)
        assert reply.status_code in (202, 503), reply.text
        if reply.status_code == 202:
            self.accepted[name] = text
        return reply.json().get("job_id")

    def job(self, job_id):
        return get(f"{self.services['api'].url}/jobs/{job_id}", headers=bearer(self.api_token)).json()

    def search(self, query):
        """Through the gateway. The result, or the words of the error."""
        asked = {"name": "search_search_domain", "arguments": {"query": query}}
        reply = post(self.url, self.token, "tools/call", asked)
        result = message_in(reply).get("result") if reply.status_code == 200 else None
        return result["structuredContent"] if result and not result["isError"] else f"{reply.status_code} {reply.text}"

    def rows(self, query):
        with psycopg.connect(self.store_url) as connection:
            return connection.execute(query).fetchall()

    @contextmanager
    def upload_held(self, name, text):
        """Its passages are stored, and its worker waits to record the file. Gives the job's id and the worker."""
        waiting = "SELECT application_name FROM pg_stat_activity WHERE wait_event = 'relation' AND query ~ 'files'"
        connection = psycopg.connect(self.store_url)
        try:
            connection.execute("LOCK TABLE files IN SHARE MODE")
            job_id = self.upload(name, text)
            yield job_id, eventually(lambda: self.rows(waiting))[0][0]
        finally:
            connection.close()

    def _site(self, name):
        site = Deployment(
            self.folder / name,
            store={"url_env": "STORE", "pool_size": 2},
            graph={"url_env": WRITER, "reader_url_env": READER},
            auth={"secret_env": "SECRET", "curators": ["ana"]},
            gateway={"url": self.url, "requests_per_minute": 100_000},
            embeddings={"model": "remote-a", "base_url": f"{self.endpoint.url}/{name}"},
            retrieval={"rerank_candidates": 0},
        )
        store = f"{self.store_url}&application_name={name}"
        site.environment |= {"STORE": store, "SECRET": "s" * 32, **self.graph.environment}
        return self._stack.enter_context(site)

    def _token(self, site, *options):
        command = [*CITEWELL, "token", "create", "ana", *options, "--home", site.home]
        return subprocess.check_output(command, env=site.environment, text=True).strip()


@contextmanager
def repeating(action, clients):
    """Gives the growing list of what `action` returns, when each client calls it again and again with a new number."""
    results, numbers, enough = [], count(), threading.Event()

    def repeat():
        while not enough.wait(0.05):
            results.append(action(next(numbers)))

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(repeat) for _ in range(clients)]
        try:
            yield results
        finally:
            enough.set()
            for client in running:
                client.result()
