"""Which of Drive's files are read, and under what name."""

from pathlib import PurePosixPath

from citewell.connectors.documents import why_unreadable
from citewell.connectors.drive.files import DOC, FOLDER, NATIVE, SHEET, SHORTCUT, SLIDES, DriveFile
from citewell.ingest.file_kinds import converter_of, is_clutter, language_of
from citewell.ingest.secrets import is_secret_file

_OFFICE = "application/vnd.openxmlformats-officedocument."
XLSX, PPTX = f"{_OFFICE}spreadsheetml.sheet", f"{_OFFICE}presentationml.presentation"
_NATIVE_ENDINGS = {DOC: ".docx", SHEET: ".xlsx", SLIDES: ".pptx"}
_ENDINGS = {
    f"{_OFFICE}wordprocessingml.document": ".docx",
    XLSX: ".xlsx",
    PPTX: ".pptx",
    "application/pdf": ".pdf",
    "application/vnd.ms-excel": ".xls",
    "application/json": ".json",
    "application/vnd.google.colaboratory": ".ipynb",
    "message/rfc822": ".eml",
    "text/csv": ".csv",
    "text/html": ".html",
    "text/markdown": ".md",
    "text/plain": ".txt",
}


def is_document(file: DriveFile) -> bool:
    """What is not one is passed over in silence, as nobody expects to search it."""
    name = PurePosixPath(file_name(file))
    # Drive guesses a type from the ending, and takes TypeScript for video.
    is_media = file.mime_type.startswith(("image/", "video/", "audio/")) and not (name.suffix and language_of(name))
    is_litter = not file.mime_type.startswith(NATIVE) and is_clutter(name)
    return not (file.mime_type in (FOLDER, SHORTCUT) or is_media or is_litter)


def file_name(file: DriveFile) -> str:
    """Its ending picks the reader. A name in Drive needs none, and may hold slashes."""
    name = file.name.replace("/", "-").replace("\\", "-").strip()
    if ending := _NATIVE_ENDINGS.get(file.mime_type):
        return name + ending
    own = PurePosixPath(name)
    is_telling = own.suffix and (converter_of(own) or language_of(own))
    return name if is_telling else name + _ENDINGS.get(file.mime_type, "")


def why_left_out(file: DriveFile, most_bytes: int) -> str:
    """Empty for a file that is to be fetched."""
    is_native = file.mime_type.startswith(NATIVE)
    if is_native and file.mime_type not in _NATIVE_ENDINGS:
        return f"Google's {file.mime_type.removeprefix(NATIVE)} files are not supported"
    if not is_native and is_secret_file(PurePosixPath(file.name)):  # which an added ending would disguise
        return "it may hold secrets"
    if reason := why_unreadable(file_name(file)):
        return reason
    if file.is_encrypted:
        return "it is encrypted on the client's side"
    if not file.can_download:
        return "its owner does not let the account download it"
    return "it is larger than max_file_mb" if file.size > most_bytes and not is_native else ""
