"""Runs beside the gateway on Kubernetes, and keeps its registry equal to the entries that the chart's releases hold."""

import logging
import os
import signal
import ssl
import sys
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import httpx2
import tomlkit
import typer

from citewell.core.errors import CitewellError, UsageError, one_line
from citewell.core.files import replaced_whole
from citewell.gateway.registry import entries_in
from citewell.settings import Settings, load_settings

_LABEL = "citewell/registry"
_KEY = "entry.toml"
_FILE = "deployed.toml"
_BETWEEN_READS = 2
_log = logging.getLogger(__name__)


def mirror(
    site: Annotated[str, typer.Option(help=f"The value of the ConfigMaps' label {_LABEL}.")],
    account: Annotated[Path, typer.Option(help="A service account's folder, with token, ca.crt and namespace.")],
    home: Annotated[Path, typer.Option(help="The folder with the gateway's citewell.toml.")],
    once: Annotated[bool, typer.Option("--once", help="Copy once, and fail if Kubernetes cannot be read.")] = False,
) -> None:
    settings = load_settings(home)
    told: list[str] = []
    while True:
        try:
            servers, problems = _sound_among(_deployed(site, account), settings)
            _keep(home / settings.gateway.registry / _FILE, tomlkit.dumps({"servers": servers}))
            news = [*problems, f"Deployed servers: {', '.join(servers) or 'none'}."]
        except CitewellError as error:
            if once:
                raise
            news = [f"{error} The registry stays as it was."]
        for line in news if news != told else ():
            _log.warning("%s", line)
        told = news
        if once:
            return
        time.sleep(_BETWEEN_READS)


def _deployed(site: str, account: Path) -> dict[Path, bytes]:
    """By ConfigMap, oldest first, so that a newcomer cannot take another server's name or prefix."""
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not (host and port):
        raise UsageError("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set. Run this in a pod.")
    try:
        # Read each time, as the token is rotated.
        token, namespace = ((account / name).read_text("ascii").strip() for name in ("token", "namespace"))
        reply = httpx2.get(
            httpx2.URL(scheme="https", host=host, port=int(port), path=f"/api/v1/namespaces/{namespace}/configmaps"),
            params={"labelSelector": f"{_LABEL}={site}"},
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=account / "ca.crt"),
            trust_env=False,
            timeout=10,
        )
        if reply.status_code != 200:
            raise CitewellError(f"Kubernetes answers {reply.status_code} to a list of the ConfigMaps in {namespace}.")
        items = sorted(reply.json()["items"], key=lambda item: item["metadata"]["creationTimestamp"])
    except (httpx2.HTTPError, OSError, ValueError) as error:
        raise CitewellError(f"Cannot list the ConfigMaps ({one_line(error, 160)}).") from error
    return {Path(item["metadata"]["name"]): item.get("data", {}).get(_KEY, "").encode() for item in items}


def _sound_among(texts: Mapping[Path, bytes], settings: Settings) -> tuple[dict[str, Any], list[str]]:
    """The gateway takes a registry whole or not at all, and one team's mistake must not keep it from starting."""
    audience = settings.gateway.audience or settings.gateway.url or ""
    sound: dict[Path, bytes] = {}
    servers, problems = {}, []
    for name, text in texts.items():
        try:
            entries = entries_in({**sound, name: text}, audience).values()
            if settings.mtls and any(each.own_audience and not str(each.url).startswith("https:") for each in entries):
                raise UsageError("With [mtls], its url must start with https://.")
        except UsageError as error:
            problems.append(f"The ConfigMap {name} is left out. {error}")
        else:
            sound[name] = text
            servers.update(tomllib.loads(text.decode("utf-8-sig")).get("servers", {}))
    return servers, problems


def _keep(file: Path, text: str) -> None:
    """In one step, so that the gateway never reads half a change."""
    try:
        if not file.exists() or file.read_text("utf-8") != text:
            with replaced_whole(file) as new:
                new.write(text.encode())
    except OSError as error:
        raise CitewellError(f"Cannot write {file}: {error.strerror}.") from error


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # a container's first process has no default handler
    try:
        typer.run(mirror)
    except CitewellError as failure:
        sys.exit(f"Error: {failure}")
