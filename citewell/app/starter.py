"""The citewell.toml that `citewell init` writes, in which every setting is commented out."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from citewell.connectors.registry import connector_type, installed
from citewell.core.errors import CitewellError, UsageError
from citewell.settings import CONFIG_NAME

_PROSE = "## "


def starter_config() -> str:
    template = files(__package__).joinpath("starter.toml").read_text("utf-8")
    lines = template.replace("{connectors}", "\n\n".join(_examples())).splitlines()
    return "".join(f"{line}\n" if not line or line.startswith(_PROSE) else f"# {line}\n" for line in lines)


def write_starter_config(home: Path) -> Path:
    path, text = home / CONFIG_NAME, starter_config()
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if path.is_file():
            raise CitewellError(
                f"{path} exists, and was left alone. `citewell init --print` shows a new one."
            ) from error
        raise CitewellError(f"Cannot write {path}: {error.strerror}. Choose another folder with --home.") from error
    return path


def _examples() -> Iterator[str]:
    for name in sorted(installed()):
        try:
            kind = connector_type(name)
        except UsageError as error:  # another package's fault is no reason to write nothing
            yield f"{_PROSE}{error}"
            continue
        if kind.example:
            yield f"{_PROSE}{kind.title}\n{kind.example.strip()}"
