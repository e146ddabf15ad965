"""The four APIs that one account's Drive is read through."""

from citewell.connectors.drive.api import DriveApi
from citewell.connectors.drive.directory import Directory
from citewell.connectors.drive.settings import DriveSettings
from citewell.connectors.drive.sign_in import DRIVE_SCOPE, MEMBERS_SCOPE, USERS_SCOPE, Tokens
from citewell.connectors.drive.site import GoogleSite
from citewell.connectors.http import Caller

_QUOTA_WAIT = 20


class Services:
    def __init__(self, name: str, settings: DriveSettings, caller: Caller) -> None:
        tokens = {scope: Tokens(scope, settings, caller) for scope in (DRIVE_SCOPE, MEMBERS_SCOPE, USERS_SCOPE)}

        def site(title: str, host: str, scope: str = DRIVE_SCOPE, quota_wait: float = 0) -> GoogleSite:
            return GoogleSite(f"Google {title} ({name})", settings.url_of(host), caller, tokens[scope], quota_wait)

        self.drive = DriveApi(site("Drive", "www"))
        self.docs = site("Docs", "docs", quota_wait=_QUOTA_WAIT)
        self.sheets = site("Sheets", "sheets", quota_wait=_QUOTA_WAIT)
        self.directory = Directory(site("Directory", "admin", MEMBERS_SCOPE), site("Directory", "admin", USERS_SCOPE))
