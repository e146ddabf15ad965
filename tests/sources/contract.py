"""What every connector must pass. A subclass gives a `stage` fixture, already connected to the `company` home.

A stage has its `fake` service, whose pages are a few rows long, and the connector's `name`. Its methods act on the
service, on one document for each `key`, such as "item7":

  add(key, text)    readable by ANA and BO, of whom BO only through a group where the service has them; never by CY
  edit(key, text)   as the service would record it
  move(key)         to another place or name that is still synced, with the same readers
  delete(key)
  restrict(key)     to ANA alone, moving no modified time; it may restrict the other documents too
  leave_group()     BO loses all access, moving no modified time
  expire_token()    where the service can, it goes on with 200, as for nobody
  renew_token()
  throttled(seconds)   the Reply with which the service asks for this wait
  is_fetch(request)    whether it asks for the content of one or more documents
  is_listing(request)  whether it asks for a page of the list of documents
"""

import math

import pytest

from tests.sources.fakes.openapi import needs_specs
from tests.sources.fakes.service import Reply

ANA, BO, CY = "ana@acme.example", "bo@acme.example", "cy@acme.example"
PEOPLE = (ANA, BO, CY)


def fill(stage, count):
    for number in range(count):
        stage.add(f"item{number}", f"Every lantern has a keeper, and this one's is keeper{number}x.")


def kept(company, count, reader=None):
    """The numbers of the documents that can be found."""
    text = " ".join(passage.text for passage in company.passages("lantern", reader))
    return [number for number in range(count) if f"keeper{number}x" in text]


class ConnectorContract:
    def test_several_pages_are_read_and_each_document_can_be_cited(self, company, stage):
        fill(stage, 12)
        report = company.synced()
        assert kept(company, 12) == kept(company, 12, BO) == list(range(12))
        assert kept(company, 12, CY) == []
        assert report.added >= 12
        assert sum(map(stage.is_listing, stage.fake.requests)) >= 3
        passage = company.passages("keeper3x")[0]
        assert passage.uri.startswith("http") and passage.source == stage.name
        assert "keeper3x" in company.get(passage.document_id).text

    def test_a_second_run_fetches_only_what_changed(self, company, stage):
        fill(stage, 6)
        company.synced()
        stage.fake.requests.clear()
        report = company.synced()
        assert (report.added, report.updated, report.removed) == (0, 0, 0)
        assert not any(map(stage.is_fetch, stage.fake.requests))
        stage.edit("item2", "The lantern now has a warden.")
        stage.add("item9", "A new beacon.")
        report = company.synced()
        assert report.added == 1 and report.updated >= 1
        assert company.finds("warden", BO) and company.finds("beacon", BO) and not company.finds("keeper2x")

    def test_a_moved_document_is_held_once_and_a_deleted_one_goes(self, company, stage):
        fill(stage, 4)
        company.synced()
        stage.move("item1")
        stage.delete("item2")
        company.synced()
        assert kept(company, 4, BO) == kept(company, 4) == [0, 1, 3]
        with company.workspace() as workspace, workspace.database.read() as connection:
            assert connection.execute("SELECT count(*) FROM contents WHERE text LIKE '%keeper2x%'").fetchone()[0] == 0
            copies = "SELECT count(*) FROM documents d JOIN contents t ON t.id = d.content WHERE t.text LIKE ?"
            assert connection.execute(copies, ("%keeper1x%",)).fetchone()[0] == 1

    def test_readers_are_refreshed_on_their_own_schedule(self, company, stage):
        fill(stage, 3)
        company.synced()
        assert company.readers_of("keeper1x", *PEOPLE) == [ANA, BO]
        stage.restrict("item1")
        assert not company.synced().connectors[0].readers_refreshed
        company.connect(stage.name, readers_minutes=0)
        assert company.synced().connectors[0].readers_refreshed
        assert company.readers_of("keeper1x", *PEOPLE) == [ANA]

    def test_leaving_a_group_ends_access(self, company, stage):
        fill(stage, 3)
        company.synced()
        stage.leave_group()
        company.synced(refresh_readers=True)
        assert kept(company, 3, BO) == [] and kept(company, 3, ANA) == [0, 1, 2]

    def test_throttling_and_errors_in_mid_sync_are_waited_out(self, company, stage, waits):
        fill(stage, 12)
        faults = [
            stage.fake.fault(stage.throttled(40), stage.is_listing, after=1),
            stage.fake.fault(Reply(502, b"<html>Bad Gateway</html>"), stage.is_listing, after=3),
            stage.fake.fault("drop", after=2),
        ]
        company.synced()
        assert all(fault.fired for fault in faults)
        assert kept(company, 12, BO) == list(range(12))
        assert 38 <= max(waits) <= 46 and min(waits) >= 1

    def test_an_outage_in_mid_listing_deletes_nothing_and_loses_no_edit(self, company, stage):
        fill(stage, 12)
        company.synced()
        stage.delete("item0")
        stage.edit("item11", "The lantern now has a warden, not keeper11x.")
        fault = stage.fake.fault(Reply(503, b"down"), stage.is_listing, after=1, times=math.inf)
        report = company.sync()
        assert fault.fired and report.failed and not report.connectors[0].is_complete
        assert kept(company, 12, BO) == list(range(12))
        stage.fake.recover()
        company.synced()
        assert kept(company, 12, BO) == list(range(1, 12)) and company.finds("warden")

    def test_an_expired_token_changes_nothing(self, company, stage):
        fill(stage, 12)
        stage.restrict("item1")
        company.synced()
        before = [kept(company, 12, reader) for reader in (None, *PEOPLE)]
        stage.expire_token()
        assert "token" in company.sync().failed[0].reason
        stage.renew_token()
        fault = stage.fake.fault(lambda _: stage.expire_token() and None, stage.is_listing, after=1)
        report = company.sync(refresh_readers=True)
        assert fault.fired and "token" in report.failed[0].reason
        assert [kept(company, 12, reader) for reader in (None, *PEOPLE)] == before

    @pytest.mark.sqlite_only
    def test_a_killed_sync_resumes_where_it_was(self, company, stage):
        fill(stage, 80)
        process = None

        def has_stored_some(_):
            return process is not None and company.finds("lantern")

        hanging = stage.fake.hang(has_stored_some)
        process = company.start_sync()
        try:
            assert hanging.wait(90), process.poll()
        finally:
            process.kill()
            process.communicate()
        stage.fake.recover()
        done = kept(company, 80)
        assert 0 < len(done) < 80
        report = company.synced()
        assert kept(company, 80, BO) == list(range(80))
        assert report.unchanged >= len(done) and report.added + len(done) >= 80 and not report.updated

    @needs_specs
    def test_the_fake_is_held_to_its_openapi_file(self, company, stage):
        fill(stage, 2)
        company.synced()
        paths = [(request.method, request.path.removeprefix(stage.fake.prefix)) for request in stage.fake.requests]
        assert any(spec.operation(*path) for spec in stage.fake.specs for path in paths) == bool(stage.fake.specs)
