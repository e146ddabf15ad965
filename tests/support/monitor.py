"""Reads the monitor of a service that was started with `--monitor-port 0`."""

import re

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from citewell.auth.http import trusted
from tests.support.values import eventually

MONITORED = ("--monitor-port", 0)


def get(url, **options):
    return httpx2.get(url, verify=trusted(), timeout=120, **options)


class Monitor:
    def __init__(self, service):
        def port():
            assert service.process.poll() is None, service.log.read_text()
            return re.search(r"metrics are on port (\d+)\.", service.log.read_text())

        self.url = f"http://127.0.0.1:{eventually(port)[1]}"

    def says(self, path):
        reply = get(self.url + path)
        assert reply.json().keys() == {"status"}
        return reply.status_code, reply.json()["status"]

    def until(self, status):
        eventually(lambda: self.says("/healthz")[1] == status)
        return self

    @property
    def text(self):
        return get(f"{self.url}/metrics").text

    def value(self, name, **labels):
        """The sum of the series that have these labels, or None."""
        samples = [sample for family in text_string_to_metric_families(self.text) for sample in family.samples]
        found = [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]
        return sum(found) if found else None
