"""The registry, which is edited while the gateway runs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import pytest

from citewell.core.errors import UsageError
from citewell.gateway.registry import entries_in, registry_texts
from tests.gateway.deployment import Deployment, message_in
from tests.gateway.lab import Lab
from tests.support.values import eventually

GATEWAY = "https://door.example/mcp"
SOUND = '[servers.a]\nurl = "https://a.example/mcp"\ntenants = ["acme"]\n'
OTHER = SOUND.replace(".a]", ".b]").replace("a.example", "b.example")


def read(path):
    return entries_in(registry_texts(path), GATEWAY)


@pytest.fixture(scope="module")
def lab(provider, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("registry"), provider) as lab:
        lab.origin = lab.lab_server().url
        lab.register("notes", url=f"{lab.origin}/notes", owner="Data platform", tools=["echo"])
        lab.register("ledger", url=f"{lab.origin}/ledger", version="2024.1", tenants=["acme"], tools=[])
        lab.door = lab.gateway()
        yield lab


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[servers.a", "Cannot read"),
        ("a = " + "[" * 5000, "Cannot read"),
        (SOUND.replace("servers", "server"), "Did you mean 'servers'?"),
        (SOUND.replace("tenants", "tenant"), "Did you mean 'tenants'?"),
        (SOUND.replace('tenants = ["acme"]', ""), "servers.a.tenants: Field required"),
        (SOUND.replace('["acme"]', '"acme"'), "servers.a.tenants: Input should be a valid list"),
        (SOUND.replace('"acme"', '"acme, zenith"'), "servers.a.tenants.0: must be a tenant's name, or *"),
        (SOUND.replace("https://", ""), "servers.a.url: must be an address"),
        (SOUND.replace("https://", "https://me:hunter2@"), "no user, password"),
        (SOUND.replace("a.example", "a..exämple"), "servers.a.url: "),
        (SOUND.replace(".a]", ".my_notes]"), "'my_notes' needs a name of"),
        (SOUND + 'prefix = "my_notes"', "servers.a.prefix: must be empty, or"),
        (SOUND + 'command = ["a"]\nshared = true', "either command or url"),
        ('[servers.a]\ncommand = ["a"]\ntenants = ["acme"]', "set shared = true"),
        ('[servers.a]\ncommand = ["a"]\ntenants = ["acme"]\nshared = true\ntoken_env = "A"', "token_env goes with url"),
        (SOUND + 'token_env = "A_TOKEN"', "set shared = true"),
        (SOUND + 'env = ["A_TOKEN"]', "env goes with command"),
        (SOUND + 'shared = true\naudience = "a"', "no use with shared"),
        (SOUND + 'shared = true\ntoken_env = "ghp-hunter2"', "not the secret itself"),
        (SOUND + "timeout_seconds = 0", "greater than 0"),
        (SOUND + f'audience = "{GATEWAY}/"', "the gateway's own audience"),
        (SOUND + OTHER + 'prefix = "a"', "one prefix in one tenant"),
        (SOUND + OTHER + 'audience = "https://a.example/mcp/"', "have one audience"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_is_told_in_one_line_without_any_secret(tmp_path, text, told):
    (file := tmp_path / "registry.toml").write_text(text)
    with pytest.raises(UsageError) as refusal:
        read(file)
    assert told in (line := str(refusal.value))
    assert "\n" not in line and "hunter2" not in line


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_read(tmp_path, encoding):
    (file := tmp_path / "registry.toml").write_text(f'{SOUND}owner = "Zoë"', encoding, newline="\r\n")
    assert read(file)["a"].owner == "Zoë"


def test_two_tenants_may_each_have_their_own_server_under_one_prefix(tmp_path):
    (file := tmp_path / "registry.toml").write_text(SOUND + OTHER.replace("acme", "zenith") + 'prefix = "a"')
    assert [entry.prefix for entry in read(file).values()] == ["a", "a"]


def test_a_folder_holds_a_file_for_each_team_and_what_editors_leave_is_ignored(tmp_path):
    for name, text in {"a.toml": SOUND, "b.toml": OTHER, ".#a.toml": "[", "a.toml~": "[", "README.md": "["}.items():
        (tmp_path / name).write_text(text)
    assert list(read(tmp_path)) == ["a", "b"]
    (tmp_path / "c.toml").write_text(SOUND)
    with pytest.raises(UsageError, match=r"c\.toml: the server 'a' is in two files"):
        read(tmp_path)


def test_the_gateway_does_not_start_without_a_sound_registry(tmp_path, cli):
    deployment = Deployment(tmp_path / "door", auth={})
    deployment.register("notes", command=["notes"])
    unshared = cli("gateway", "--port", 0, "--home", deployment.home)
    (deployment.home / "registry.toml").unlink()
    missing = cli("gateway", "--port", 0, "--home", deployment.home)
    assert (unshared.code, missing.code) == (2, 2)
    assert "shared = true" in unshared.err and "[servers.NAME]" in missing.err


def test_the_gateway_imports_no_model_library():
    script = "import sys, citewell.cli.main, citewell.app.gateway; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    models = {"torch", "numpy", "onnxruntime", "tokenizers", "model2vec", "openai", "langchain_core", "langgraph"}
    assert "citewell.gateway.fleet" in loaded
    assert not models & set(loaded) and "citewell.models" not in loaded


def test_each_user_is_shown_their_own_servers_and_only_curators_the_addresses(lab):
    notes = {"name": "notes", "version": "7.1", "owner": "Data platform", "health": "up", "tools": ["notes_echo"]}
    assert lab.servers("zed") == {"notes": notes | {"endpoint": f"{lab.origin}/notes", "problem": ""}}
    assert lab.servers("bo")["notes"] == notes | {"endpoint": None, "problem": ""}
    assert lab.servers("bo")["ledger"]["version"] == "2024.1"
    assert lab.get("nobody", "/servers").status_code == 401


def test_citewell_servers_lists_them(tmp_path, lab, cli, monkeypatch):
    """With a team's own tokens, and a folder for a registry."""
    with Deployment(tmp_path / "team", auth={}, gateway={"registry": "servers"}) as team:
        (folder := team.home / "servers").mkdir()
        token = cli("token", "create", "ana", "--home", team.home).out
        team.gateway()
        monkeypatch.setattr(sys, "stdin", StringIO(token))
        assert cli("login", team.url).code == 0
        assert "No server is open to you." in cli("servers").out
        entry = f'[servers.notes]\nurl = "{lab.origin}/team"\ntenants = ["*"]\nowner = "[bold]Ops"\ntools = ["echo"]'
        (folder / "ops.toml").write_text(entry)
        assert eventually(lambda: cli("servers", "--json").json["servers"])[0]["tools"] == ["notes_echo"]
        assert cli("servers").out.splitlines() == ["notes up, 7.1, owned by [bold]Ops", "  notes_echo"]


def test_each_edit_takes_effect_on_lists_and_calls_while_it_runs(lab):
    def users_of(tool):
        listed = {user for user in lab.tokens if tool in lab.tools(user)}
        called = {user for user in lab.tokens if "result" in message_in(lab.post(user, "tools/call", {"name": tool}))}
        return listed if listed == called else None

    with lab.also("new", url=f"{lab.origin}/new", tenants=["acme"]):
        assert users_of("new_echo") == {"ana", "bo"}
        lab.register("new", tenants=["zenith"])
        eventually(lambda: users_of("new_echo") == {"zed"})
        lab.register("new", tenants=["acme", "zenith"], groups=["finance"], tools=["fail"], url=f"{lab.origin}/newer")
        eventually(lambda: users_of("new_fail") == {"ana", "zed"})
        assert users_of("new_echo") == set()
        assert lab.seen(event="called")[-1]["path"] == "/newer"
    eventually(lambda: users_of("new_fail") == set())


def test_a_call_under_way_outlasts_its_servers_removal(lab):
    with ThreadPoolExecutor() as pool:
        with lab.also("leaving", url=f"{lab.origin}/leaving"):
            waiting = pool.submit(lab.echo, "ana", "leaving_wait", mark="removed")
            eventually(lambda: lab.seen(mark="removed"))
        eventually(lambda: "leaving" not in lab.servers("ana"))
        (lab.home / "removed").touch()
        assert waiting.result()["path"] == "/leaving"


def test_a_broken_edit_leaves_the_last_good_registry_until_it_is_mended(lab):
    def problems(user):
        return lab.get(user, "/servers").json()["problems"]

    lab.register("ledger", group=["finance"])
    assert "has not taken effect" in eventually(lambda: problems("zed"))[0]
    assert "ledger" not in str(problems("zed"))  # which is another tenant's
    assert problems("bo") == []
    assert lab.echo("bo", "notes_echo")["user"] == "bo@acme.example"
    assert lab.door.log.read_text().count("unknown key 'servers.ledger.group'. Did you mean 'groups'?") == 1
    lab.register("ledger", group=None)
    eventually(lambda: not problems("zed"))
