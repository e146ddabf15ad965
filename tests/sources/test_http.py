"""The HTTP layer, against servers on loopback."""

import asyncio
import gc
import gzip
import math
import time
import weakref
from email.utils import formatdate

import pytest

from citewell.connectors.credentials import Credential
from citewell.connectors.errors import RateLimitedError, RefusedError, SignedOutError, SourceError, UnavailableError
from citewell.connectors.http import FOR_A_PERSON, FOR_SYNC, Caller
from citewell.connectors.paging import by_link_header, by_token
from citewell.connectors.paths import path
from citewell.connectors.site import Site
from citewell.core.errors import TooLargeError, UsageError
from tests.sources.fakes.service import FakeService, Reply

pytestmark = pytest.mark.anyio

SECRET = "s3cret-token"


class Scripted(FakeService):
    """Gives its replies in turn, and then the last one for ever."""

    replies = (Reply(200, {}),)

    def not_found(self, request):
        return self.replies[min(len(self.requests), len(self.replies)) - 1]


@pytest.fixture
def service():
    with Scripted() as running:
        yield running


@pytest.fixture
def elsewhere():
    with Scripted() as running:
        yield running


@pytest.fixture
async def site(service):
    async def credential():
        return Credential(SECRET, advice="Make a new one.")

    async with Caller(credential, FOR_SYNC, timeout_seconds=20) as caller:
        yield Site("Wiki", service.url, caller)


@pytest.mark.parametrize(
    ("header", "least", "most"), [("30", 30, 33), ("0", 1, 1.1), ("-5", 1, 1.1), ("soon", 1, 1.1), ("date", 50, 66)]
)
async def test_retry_after_is_obeyed_with_a_floor(site, service, waits, header, least, most):
    header = formatdate(time.time() + 60, usegmt=True) if header == "date" else header
    service.replies = [Reply(429, {}, {"Retry-After": header}), Reply(200, {"a": 1})]
    assert await site.get("/x") == {"a": 1}
    assert len(waits) == 1 and least <= waits[0] <= most


async def test_retries_back_off_and_end(site, service, waits):
    service.replies = [Reply(502, b"<html>Bad Gateway</html>")]
    with pytest.raises(UnavailableError, match="Wiki failed with 502"):
        await site.get("/x")
    assert len(service.requests) == FOR_SYNC.attempts and waits == sorted(waits) and waits[-1] >= 16


async def test_a_person_is_not_kept_waiting(site, service, waits):
    site.caller.patience = FOR_A_PERSON
    service.replies = [Reply(429, {}, {"Retry-After": "60"})]
    with pytest.raises(RateLimitedError, match="wait of 60 s"):
        await site.get("/x")
    assert (len(service.requests), waits) == (1, [])


@pytest.mark.parametrize("status", [400, 403, 404])
async def test_a_refusal_is_not_retried_and_gives_the_services_words(site, service, status):
    service.replies = [Reply(status, {"errors": [{"title": "No such space"}]})]
    with pytest.raises(RefusedError, match=f"{status} .No such space. for /x"):
        await site.get("/x")
    assert len(service.requests) == 1


async def test_a_write_is_sent_once(site, service):
    service.fault("drop")
    with pytest.raises(UnavailableError):
        await site.send("POST", "/x", body={}, is_repeatable=False)
    assert len(service.requests) == 1


async def test_silence_is_a_timeout(site, service):
    site.caller.timeout_seconds, site.caller.patience = 0.2, FOR_A_PERSON
    service.hang()
    with pytest.raises(UnavailableError, match=r"did not reply in 0\.2 s"):
        await site.get("/x")


async def test_a_sign_in_page_is_not_an_empty_result(site, service):
    service.replies = [Reply(200, b"<html>Sign in</html>")]
    with pytest.raises(UnavailableError, match="without JSON"):
        await site.get("/x")


async def test_a_token_that_is_echoed_is_masked(site, service):
    service.replies = [Reply(401, {"message": f"Bad token {SECRET}"})]
    with pytest.raises(SignedOutError) as caught:
        await site.get("/x")
    assert str(caught.value) == "Wiki did not accept the token (Bad token ***). Make a new one."


async def test_no_cookie_outlives_the_token(site, service):
    service.replies = [Reply(200, {}, {"Set-Cookie": "JSESSIONID=1; Path=/"})]
    await site.get("/x")
    await site.get("/x")
    assert [request.headers.get("Cookie") for request in service.requests] == [None, None]


async def test_only_a_download_follows_a_redirect_elsewhere_and_without_the_token(site, service, elsewhere):
    service.replies = [Reply(302, None, {"Location": f"{elsewhere.url}/file?signature=abc"})]
    elsewhere.replies = [Reply(200, b"content")]
    with pytest.raises(SourceError, match="was not followed") as caught:
        await site.get("/x")
    assert not elsewhere.requests and "signature" not in str(caught.value)
    assert await site.download("/x", 100) == b"content"
    assert "Authorization" not in elsewhere.requests[0].headers


async def test_a_redirect_within_the_origin_keeps_the_token_and_a_circle_ends(site, service):
    service.replies = [Reply(301, None, {"Location": "/moved"}), Reply(200, {}), Reply(301, None, {"Location": "/x"})]
    await site.get("/x")
    assert (service.requests[1].path, service.requests[1].headers["Authorization"]) == ("/moved", f"Bearer {SECRET}")
    with pytest.raises(SourceError, match="in a circle"):
        await site.get("/x")


async def test_a_next_link_to_another_origin_is_an_error(site, service, elsewhere):
    service.replies = [Reply(200, [1], {"Link": f'<{elsewhere.url}/x?page=2>; rel="next"'})]
    with pytest.raises(SourceError, match="the link was not followed"):
        [row async for row in by_link_header(site, "/x", {})]
    assert not elsewhere.requests


async def test_a_list_goes_on_past_an_empty_page_and_stops_at_a_repeated_one(site, service):
    pages = [{"rows": [1], "nextPageToken": "a"}, {"rows": [], "nextPageToken": "b"}, {"rows": [2]}]
    service.replies = [Reply(200, page) for page in (*pages, pages[0])]
    assert [row async for row in by_token(site, "/x", {}, "rows")] == [1, 2]
    with pytest.raises(SourceError, match="the same page twice"):
        [row async for row in by_token(site, "/x", {}, "rows")]


async def test_a_reply_without_its_list_is_not_an_empty_list(site):
    with pytest.raises(UnavailableError, match="without a list of rows"):
        [row async for row in by_token(site, "/x", {}, "rows")]


async def test_the_limit_on_a_file_counts_its_unpacked_size(site, service):
    service.fault(Reply(200, gzip.compress(bytes(2**22)), {"Content-Encoding": "gzip"}), times=math.inf)
    with pytest.raises(TooLargeError):
        await site.download("/x", 2**20)


async def test_a_run_keeps_nothing_of_finished_work_and_ends_the_rest():
    class Fetched:
        pass

    async def fetch():
        return Fetched()

    async with Caller(None, FOR_SYNC, timeout_seconds=20) as caller:
        unfinished = caller.start(asyncio.Event().wait())
        fetched = weakref.ref(await caller.start(fetch()))
        await asyncio.sleep(0)
        gc.collect()
        assert fetched() is None
    assert unfinished.cancelled()


def test_a_value_is_one_step_of_a_path():
    assert path("/issue/{}/comment", "../a b?c#d") == "/issue/..%2Fa%20b%3Fc%23d/comment"
    with pytest.raises(UsageError):
        path("/issue/{}", "..")
