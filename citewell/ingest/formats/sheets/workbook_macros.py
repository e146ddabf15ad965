"""Takes the source of a workbook's macros out of its VBA project."""

import io
import warnings
from dataclasses import dataclass, field

import olefile

from citewell.core.errors import one_line
from citewell.core.passwords import masked_vba
from citewell.ingest.formats.sheets.vba import as_in_editor

_ADVICE = "export the modules as .bas files from the VBA editor"


@dataclass(frozen=True)
class Macros:
    sources: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def read_macros(data: bytes, root: str = "") -> Macros:
    """`root` is the storage that holds the project within the OLE file."""
    # Slow to import, and most workbooks have no macros.
    with warnings.catch_warnings(action="ignore"):
        from oletools.olevba import VBA_Project

    macros = Macros()
    try:
        # VBA_Parser would hide a damaged project, and write temporary files to inspect compiled code.
        with olefile.OleFileIO(io.BytesIO(data)) as ole:
            project = VBA_Project(ole, root, f"{root}PROJECT", f"{root}VBA/dir")
            for _, _, code in project.parse_modules():
                name = project.modules[-1].name
                if code is None:
                    macros.notices.append(f"the source of macro module {name} is missing; {_ADVICE}")
                elif (source := as_in_editor(code)).strip():
                    macros.sources[name] = masked_vba(source)
    except Exception as error:  # olevba lets through whatever damaged bytes raise
        which = "some of its macros" if macros.sources else "its macros"
        macros.notices.append(
            f"{which} could not be read, as the VBA project is damaged ({one_line(error, 80)}); {_ADVICE}"
        )
    return macros
