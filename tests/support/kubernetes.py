"""The Helm chart, and a real kube-apiserver with etcd on loopback. There is no node, so no pod runs."""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.gateway.stand_ins import Authority
from tests.support.endpoint import unused_url
from tests.support.postgres import TEAM_PROGRAMS
from tests.support.values import eventually

DEPLOY = Path(__file__).parents[2] / "deploy"
CHART = DEPLOY / "helm" / "citewell"
VALUES = {file.stem: file for file in sorted((DEPLOY / "helm" / "values").glob("*.yaml"))}
NAMESPACE = "research"


def free_port():
    return httpx2.URL(unused_url()).port


class Tools:
    """helm and kubectl, which see no configuration but this folder's."""

    def __init__(self, folder):
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.touch(0o600)

    def run(self, program, *arguments, given=None, check=True):
        command = [TEAM_PROGRAMS / program, "--kubeconfig", self.kubeconfig, "--namespace", NAMESPACE, *arguments]
        ended = subprocess.run(command, input=given, env={"HOME": str(self.folder)}, capture_output=True, text=True)
        assert not (check and ended.returncode), ended.stdout + ended.stderr
        return ended

    def helm(self, *arguments, service, values=None, check=True):
        """With the site's values, the service's, and then these."""
        files = ["--values", DEPLOY / "helm" / "site.yaml", "--values", VALUES[service], "--values", "-"]
        return self.run("helm", *arguments, CHART, *files, given=yaml.safe_dump(values or {}), check=check)

    def render(self, service, values=None):
        return Release(self.helm("template", service, service=service, values=values).stdout)


class Release:
    def __init__(self, text):
        self.text = text
        self.objects = [each for each in yaml.safe_load_all(text) if each]

    def one(self, kind, suffix=""):
        found = [each for each in self.objects if each["kind"] == kind and each["metadata"]["name"].endswith(suffix)]
        assert len(found) <= 1
        return found[0] if found else None

    @property
    def pod(self):
        return self.one("Deployment")["spec"]["template"]

    @property
    def container(self):
        return self.pod["spec"]["containers"][0]


class Cluster(Tools):
    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.authority = Authority(folder, "cluster")

    def token_of(self, account):
        return self.run("kubectl", "create", "token", account).stdout


@contextmanager
def scratch_cluster(folder):
    """With RBAC on, and a namespace that warns of any pod beyond the restricted security level."""
    cluster, token = Cluster(folder), secrets.token_hex(16)
    url, etcd = f"https://127.0.0.1:{cluster.port}", unused_url()
    certificate, key = cluster.authority.issue("kubernetes")
    signing = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    (folder / "signing.key").write_bytes(signing)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    config = {
        "clusters": [{"name": "own", "cluster": {"server": url, "certificate-authority": str(cluster.authority.file)}}],
        "users": [{"name": "own", "user": {"token": token}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
    }
    cluster.kubeconfig.write_text(
        json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "own", **config})
    )
    with ExitStack() as stack:

        def start(program, **options):
            log = stack.enter_context((folder / f"{program}.log").open("w"))
            command = [TEAM_PROGRAMS / program, *(f"--{name.replace('_', '-')}={to}" for name, to in options.items())]
            environment = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if os.uname().machine == "aarch64" else {}
            process = stack.enter_context(
                subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=environment)
            )
            stack.callback(process.kill)
            return process

        peers = unused_url()
        start(
            "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        cluster.process = start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=cluster.port,
            endpoint_reconciler_type="none",
            tls_cert_file=certificate,
            tls_private_key_file=key,
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer=url,
            service_account_key_file="signing.key",
            service_account_signing_key_file="signing.key",
            service_cluster_ip_range="10.96.0.0/24",
        )

        def is_ready():
            assert cluster.process.poll() is None, (folder / "kube-apiserver.log").read_text()
            with suppress(httpx2.TransportError):
                headers = {"Authorization": f"Bearer {token}"}
                return httpx2.get(f"{url}/readyz", headers=headers, verify=cluster.authority.trusted()).is_success

        eventually(is_ready)
        cluster.run("kubectl", "create", "namespace", NAMESPACE)
        cluster.run("kubectl", "label", "namespace", NAMESPACE, "pod-security.kubernetes.io/warn=restricted")
        yield cluster
