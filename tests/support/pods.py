"""Does a kubelet's work for a Deployment, with local processes in place of containers.

Only host names and mount paths are changed. A container has the variables and files that its pod gives it, and no more.
"""

import base64
import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import yaml

from tests.gateway.deployment import Service
from tests.support.kubernetes import NAMESPACE, free_port
from tests.support.values import eventually

_TO_LOOPBACK = rf"s/citewell-[a-z-]+\.{NAMESPACE}\.svc|0\.0\.0\.0/127.0.0.1/g"
_PROGRAMS = Path(sys.executable).parent
# Their homes must have one path, and so on one machine they are one folder.
_WITH_UPLOADS = ("api", "worker", "chat")


class Node:
    def __init__(self, cluster, site):
        self.cluster, self.site, self.pods = cluster, site, {}
        self._processes = []
        plugin = cluster.folder / ".local/share/helm/plugins/loopback"
        plugin.mkdir(parents=True)
        run = {"platformCommand": [{"command": shutil.which("sed"), "args": ["-E", _TO_LOOPBACK]}]}
        about = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "loopback", "version": "1.0.0"}
        (plugin / "plugin.yaml").write_text(yaml.safe_dump({**about, "runtime": "subprocess", "runtimeConfig": run}))

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        crashes = [text for each in self._processes if "Traceback" in (text := each.log.read_text())]
        for each in self._processes:
            each.stop()
        assert kind or not crashes, crashes[0]

    def keep_secret(self, name, values):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}
        self.cluster.run("kubectl", "create", "--filename=-", given=json.dumps(secret))

    def install(self, service, **values):
        values = {**self.site, "port": free_port(), "monitorPort": free_port(), **values}
        self.cluster.helm("upgrade", "--install", "--post-renderer=loopback", service, service=service, values=values)

    def schedule(self):
        """Starts a pod for each Deployment that has none."""
        items = json.loads(self.cluster.run("kubectl", "get", "deployments,configmaps,secrets", "-ojson").stdout)[
            "items"
        ]
        data = {(item["kind"], item["metadata"]["name"]): _data_of(item) for item in items}
        for item in items:
            name = item["metadata"]["name"].removeprefix("citewell-")
            if item["kind"] == "Deployment" and name not in self.pods:
                self.pods[name] = Pod(self, self.cluster.folder / "pods" / name, item["spec"]["template"]["spec"], data)

    def start(self, *arguments):
        self._processes.append(process := Service(*arguments))
        return process


class Pod:
    def __init__(self, node, folder, spec, data):
        self._node, self._folder, self._spec, self._data = node, folder, spec, data
        self._main = spec["containers"][0]
        self.ports = {port["name"]: port["containerPort"] for port in self._main["ports"]}
        for container in spec.get("initContainers", []):
            first = self._start(container)
            assert first.process.wait(120) == 0, first.log.read_text()
        self.containers = {container["name"]: self._start(container) for container in spec["containers"]}

    def url(self, port="http"):
        return f"http://127.0.0.1:{self.ports[port]}"

    def wait_for(self, probe):
        def passes():
            for each in self.containers.values():
                assert each.process.poll() is None, each.log.read_text()
            try:
                if request := self._main[probe].get("httpGet"):
                    return httpx2.get(self.url(request["port"]) + request["path"], timeout=30).status_code == 200
                with socket.create_connection(("127.0.0.1", self.ports[self._main[probe]["tcpSocket"]["port"]])):
                    return True
            except (OSError, httpx2.TransportError):
                return False

        eventually(passes)

    def execute(self, *command):
        """As `kubectl exec` does."""
        ended = subprocess.run(command, env=self._environment(self._main), capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.strip()

    def _start(self, container):
        root = self._folder / container["name"]
        volumes = {volume["name"]: volume for volume in self._spec["volumes"]}
        for mount in container["volumeMounts"]:
            path, volume = root / mount["mountPath"].lstrip("/"), volumes[mount["name"]]
            path.parent.mkdir(parents=True, exist_ok=True)
            if "emptyDir" in volume:
                is_common = mount["name"] == "home" and self._folder.name in _WITH_UPLOADS
                shared = (self._folder.parent if is_common else self._folder) / "volumes" / mount["name"]
                shared.mkdir(parents=True, exist_ok=True)
                path.symlink_to(shared)
            elif "subPath" in mount:
                if not path.exists():
                    path.write_text(_under(root, self._files(volume)[mount["subPath"]]))
            else:
                path.mkdir()
                for name, text in self._files(volume).items():
                    (path / name).write_text(_under(root, text))
        command = [_under(root, word) for word in container["command"] + container.get("args", [])]
        return self._node.start(command, root / "log", self._environment(container))

    def _files(self, volume):
        if "configMap" in volume:
            return self._data["ConfigMap", volume["configMap"]["name"]]
        if "secret" in volume:
            return self._data["Secret", volume["secret"]["secretName"]]
        token, authority, own = volume["projected"]["sources"]
        return {
            token["serviceAccountToken"]["path"]: self._node.cluster.token_of(self._spec["serviceAccountName"]),
            **self._data["ConfigMap", authority["configMap"]["name"]],
            own["downwardAPI"]["items"][0]["path"]: NAMESPACE,
        }

    def _environment(self, container):
        root = self._folder / container["name"]
        environment = {
            "PATH": f"{_PROGRAMS}:/usr/bin:/bin",
            "CITEWELL_HOME": f"{root}/var/lib/citewell",
            "HOME": f"{root}/tmp",
            "TMPDIR": f"{root}/tmp",
            "HF_HUB_OFFLINE": "1",
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self._node.cluster.port),
        }
        for variable in container.get("env", []):
            at = variable.get("valueFrom", {}).get("secretKeyRef")
            environment[variable["name"]] = self._data["Secret", at["name"]][at["key"]] if at else variable["value"]
        return environment


def _under(root, text):
    return re.sub(r'(?:^|(?<="))(?=/(?:var/lib|var/run|etc)/citewell)', str(root), text)


def _data_of(item):
    data = item.get("data", {})
    if item["kind"] != "Secret":
        return data
    return {key: base64.b64decode(value).decode() for key, value in data.items()}
