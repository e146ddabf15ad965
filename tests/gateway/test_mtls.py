"""Mutual TLS between the gateway and its servers."""

from contextlib import closing
from types import SimpleNamespace

import httpx2
import pytest

from citewell.app.authentication import Authentication
from citewell.auth.team_tokens import create_token
from citewell.settings import DEFAULT_TENANT
from tests.gateway.deployment import Deployment, call, post
from tests.gateway.signing_in import get
from tests.gateway.stand_ins import Authority, StandIn
from tests.support.endpoint import Raw

FILES = {
    "authority": "ours.pem",
    "gateway_certificate": "gateway.pem",
    "gateway_key": "gateway.key",
    "server_certificate": "server.pem",
    "server_key": "server.key",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    (home := tmp_path_factory.mktemp("mtls") / "home").mkdir()
    ours, theirs = Authority(home, "ours"), Authority(home, "theirs")
    own, _ = ours.issue("gateway"), ours.issue("server")
    with (
        Deployment(home, auth={}, mtls=FILES) as deployment,
        StandIn(lambda _: Raw(200, {}), theirs.issue("stranger")) as stranger,
        StandIn(lambda _: Raw(200, {}), ours.issue("misnamed", "127.0.0.2")) as misnamed,
        closing(Authentication(home)) as auth,
    ):
        _, token = create_token(auth.tokens, "ana", [], DEFAULT_TENANT, "gateway", 1)
        server, others = deployment.serve("code"), {"stranger": stranger, "misnamed": misnamed}
        for name, each in {"code": server, **others}.items():
            deployment.register(name, url=f"{each.origin}/mcp")
        deployment.gateway()
        yield SimpleNamespace(
            url=deployment.url, token=token, server=server, ours=ours, theirs=theirs, own=own, others=others
        )


def test_the_gateway_calls_a_server_with_its_certificate(site):
    assert site.server.url.startswith("https://")
    assert not call(site.url, site.token, "code_search_code", pattern="orders")["isError"]


def test_a_server_takes_no_call_without_a_certificate_of_its_authority(site):
    health = f"{site.server.origin}/healthz"
    for certificate in (None, site.theirs.issue("visitor")):
        with pytest.raises(httpx2.TransportError):
            get(health, verify=site.ours.trusted(certificate))
    with pytest.raises(httpx2.TransportError):
        get(health.replace("https", "http"))
    assert get(health, verify=site.ours.trusted(site.own)).status_code == 200


def test_a_certificate_does_not_stand_in_for_a_token(site):
    for token in (None, site.token):
        assert post(site.server.url, token, "tools/list", verify=site.ours.trusted(site.own)).status_code == 401


@pytest.mark.parametrize("name", ["stranger", "misnamed"])
def test_the_gateway_sends_nothing_to_a_server_with_the_wrong_certificate(site, name):
    result = call(site.url, site.token, f"{name}_search_code", pattern="orders")
    assert result["isError"] and f"The server {name}" in result["content"][0]["text"] and not site.others[name].seen


@pytest.mark.parametrize("command", ["gateway", "serve code --http"])
@pytest.mark.parametrize(("files", "words"), [(FILES, "Cannot load the files"), ({"authority": "a.pem"}, "_key in")])
def test_it_does_not_start_without_its_files(cli, home, command, files, words):
    Deployment(home, auth={}, mtls=files)
    ran = cli(*command.split(), "--port", 0)
    assert ran.code == 2 and words in ran.err
