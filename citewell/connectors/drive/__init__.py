"""Google Drive: Docs, Sheets, Slides and uploaded files."""

from citewell.connectors.drive.connector import GoogleDrive

__all__ = ["GoogleDrive"]
