"""Claims about code that the rules can confirm, and not merely fail to fault."""

from citewell.agents.checking.code_rules import holders
from citewell.agents.checking.edits import tells_of_an_edit
from citewell.agents.checking.mentions import CodeClaim
from citewell.agents.checking.polarity import NEGATION, any_of

_SWEEPING = any_of("only all every always solely first last twice")


def is_borne_out(claim: CodeClaim) -> bool:
    """Whether each name was found in the part that the claim gives it, or in the edit that it tells of."""
    text = claim.claim.text.replace("no longer", "").replace("without a value", "")
    is_of_a_filter = all(group.role == "filter" for group in claim.groups)
    if NEGATION.search(text) or (_SWEEPING.search(text) and not is_of_a_filter):
        return False
    is_an_edit = tells_of_an_edit(claim)
    has_names = any(not mention.detail.value for mention in claim.mentions)
    return has_names and all((group.role or is_an_edit) and holders(claim, group) for group in claim.groups)
