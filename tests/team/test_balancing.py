"""A gateway before two replicas of a server, behind a load balancer that is slow to learn of a death."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from citewell.core.sources import UNAVAILABLE
from tests.gateway import lab_server
from tests.gateway.deployment import Deployment, call, message_in, post
from tests.gateway.lab import LAB_SERVER, text_of
from tests.support.balancer import Balancer
from tests.support.monitor import MONITORED, Monitor
from tests.support.values import eventually


@pytest.fixture
def site(tmp_path):
    """The balancer leads only to `doomed` at first."""
    with Deployment(tmp_path / "site", gateway={"requests_per_minute": 100_000}) as site, Balancer(skips=False) as lb:
        site.doomed, site.spared = (site.run(*LAB_SERVER, site.home, 0) for _ in range(2))
        site.balancer, lb.back_ends = lb, [site.doomed.url]
        site.register("reading", url=f"{lb.url}/reading")
        site.register("writing", url=f"{lb.url}/writing")
        site.door = site.start("gateway", "--port", 0, *MONITORED)
        assert site.spared.url and site.door.url
        yield site


def test_when_a_replica_dies_a_read_goes_to_another_and_a_write_is_not_sent_again(site):
    def ask(tool, **arguments):
        return call(site.door.url, None, tool, **arguments)

    with ThreadPoolExecutor() as pool:
        read, write = (pool.submit(ask, f"{name}_wait", mark=name) for name in ("reading", "writing"))
        eventually(lambda: len(lab_server.seen(site.home, event="called")) == 2)
        site.balancer.back_ends = [site.spared.url]
        site.doomed.stop()
        for name in ("reading", "writing"):
            (site.home / name).touch()
        assert f'"pid": {site.spared.process.pid}' in text_of(read.result())
        assert (write.result()["isError"], text_of(write.result())) == (True, "The server writing broke off the call.")
    assert [len(lab_server.seen(site.home, mark=name)) for name in ("reading", "writing")] == [2, 1]
    # Asking whether the tool only reads is tried again too, if it takes a pooled connection to the dead replica.
    assert Monitor(site.door).value("citewell_upstream_retries_total", server="reading") in (1, 2)


def test_a_replica_that_is_killed_under_load_costs_no_call_and_takes_no_server_off_the_list(site):
    answers = []

    def keep_asking():
        while not (site.home / "enough").exists():
            answers.append(call(site.door.url, None, "reading_echo"))

    site.balancer.skips = True
    site.balancer.back_ends.append(site.spared.url)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(call, site.door.url, None, "reading_wait", mark="enough")
        askers = [pool.submit(keep_asking) for _ in range(4)]
        try:
            eventually(lambda: any(f'"pid": {site.doomed.process.pid}' in str(each) for each in answers))
            site.doomed.stop()
            before = len(answers)
            eventually(lambda: len(answers) > before + 40)
        finally:
            (site.home / "enough").touch()
    assert [asker.result() for asker in askers] and not [each for each in (*answers, held.result()) if each["isError"]]

    # Now every other new connection is reset, the gateway's probes among them.
    site.balancer.skips, refusals = False, site.balancer.refusals
    site.register("reading", url=f"{site.balancer.url}/reading/anew")
    site.register("writing", url=f"{site.balancer.url}/writing/anew")
    eventually(lambda: site.balancer.refusals > refusals)
    assert UNAVAILABLE not in message_in(post(site.door.url, None, "tools/list"))["result"].get("_meta", {})
    assert "is down" not in site.door.log.read_text()


def test_a_read_that_every_replica_breaks_off_is_sent_three_times(site):
    result = call(site.door.url, None, "reading_hang_up")
    assert text_of(result) == "The server reading broke off the call."
    assert len(lab_server.seen(site.home, event="hung up")) == 3


def test_a_replica_that_had_nothing_for_a_user_serves_what_has_since_been_ingested(tmp_path, write, cli):
    with Deployment(tmp_path / "site", auth={}) as site:
        token = cli("token", "create", "ana", "--home", site.home).out.strip()
        site.register("lineage", url=site.serve("lineage-graph").url)
        site.gateway()
        asked = {"name": "lineage_query_lineage", "arguments": {"table": "orders"}}
        assert "Unknown tool" in post(site.url, token, "tools/call", asked).text
        folder = write({"orders.sql": "create table orders as select id from baskets;"})
        assert cli("ingest", folder, "--readers", "ana", "--no-wait", "--home", site.home).code == 0
        assert "baskets" in post(site.url, token, "tools/call", asked).text
