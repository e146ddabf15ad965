"""Runs the Tesseract program, if it is installed, on the picture of a page."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from citewell.core.errors import CitewellError, one_line

_PROGRAM = "tesseract"
SECONDS_A_PAGE = 60
_WORD_LEVEL = "5"


class OcrError(CitewellError):
    """The message is a clause that names the cause and the next step."""


@dataclass(frozen=True)
class Seen:
    """A word and its box in pixels."""

    text: str
    left: int
    top: int
    width: int
    height: int
    confidence: float  # from 0 to 100


def is_available() -> bool:
    return shutil.which(_PROGRAM) is not None


def what_is_missing(languages: str) -> str:
    """Why OCR cannot run and what to install, or nothing. `languages` is as Tesseract takes it: "eng+deu"."""
    if not is_available():
        return "Tesseract is not installed; install it (the package tesseract-ocr or tesseract)"
    try:
        installed = _run(["--list-langs"]).splitlines()[1:]
    except OcrError as error:
        return str(error)
    missing = [name for name in languages.split("+") if name not in installed]
    packages = ", ".join(f"tesseract-ocr-{name.lower().replace('_', '-')}" for name in missing)
    return f"Tesseract lacks the language {', '.join(missing)}; install it (the package {packages})" if missing else ""


def read_lines(image: bytes, languages: str, dots_per_inch: int) -> list[list[Seen]]:
    options = ["-l", languages, "--dpi", str(dots_per_inch), "-c", "tessedit_create_tsv=1"]
    lines: dict[tuple[str, ...], list[Seen]] = {}
    for row in _run(["stdin", "stdout", *options], image).splitlines():
        fields = row.split("\t")
        if len(fields) == 12 and fields[0] == _WORD_LEVEL and fields[11].strip():
            left, top, width, height = map(int, fields[6:10])
            word = Seen(fields[11].strip(), left, top, width, height, float(fields[10]))
            lines.setdefault(tuple(fields[2:5]), []).append(word)
    return list(lines.values())


def clockwise_turn(image: bytes, dots_per_inch: int) -> int:
    """The degrees that set the picture upright; 0 where Tesseract cannot tell."""
    options = ["--psm", "0", "--dpi", str(dots_per_inch), "-c", "min_characters_to_try=10"]
    try:
        match = re.search(r"Rotate: (\d+)", _run(["stdin", "stdout", *options], image))
    except OcrError:
        return 0
    return int(match[1]) if match else 0


def _run(arguments: list[str], image: bytes = b"") -> str:
    # Tesseract's threads cost more than they save, and starve the other converters.
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    try:
        done = subprocess.run(
            [_PROGRAM, *arguments], input=image, capture_output=True, timeout=SECONDS_A_PAGE, env=environment
        )
    except subprocess.TimeoutExpired:
        raise OcrError(f"Tesseract took over {SECONDS_A_PAGE} seconds; save a copy with a text layer") from None
    except OSError as error:
        raise OcrError(f"Tesseract did not start ({one_line(error)}); install it again") from error
    if done.returncode:
        cause = one_line(done.stderr.decode(errors="replace").strip() or f"exit code {done.returncode}", 200)
        raise OcrError(f"Tesseract failed ({cause}); save a copy with a text layer")
    return done.stdout.decode(errors="replace")
