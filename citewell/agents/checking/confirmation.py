"""Claims about code that the rules can confirm, and not merely fail to fault."""

from citewell.agents.checking.code_rules import holders
from citewell.agents.checking.details import parsed
from citewell.agents.checking.edits import is_of_the_present, tells_of_an_edit
from citewell.agents.checking.mentions import CodeClaim
from citewell.agents.checking.polarity import EXCLUDES, NEGATION, any_of

_SWEEPING = any_of("only all every always solely first last twice")


def is_borne_out(claim: CodeClaim) -> bool:
    """Whether each name was found in the part that the claim gives it, or in the edit that it tells of."""
    text = claim.claim.text.replace("no longer", "").replace("without a value", "")
    is_of_a_filter = all(group.role == "filter" for group in claim.groups)
    if NEGATION.search(text) or (_SWEEPING.search(text) and not is_of_a_filter):
        return False
    if _gives_the_new_value(claim):
        return True
    if any(group.role == "source" and not all(m.is_table for m in group.mentions) for group in claim.groups):
        return False
    if (is_an_edit := tells_of_an_edit(claim)) and _names_what_was_left_alone(claim):
        return False
    has_names = any(not mention.detail.value for mention in claim.mentions)
    return has_names and all((group.role or is_an_edit) and holders(claim, group) for group in claim.groups)


def _names_what_was_left_alone(claim: CodeClaim) -> bool:
    """As an item beside the one that was added to a list."""
    touched = parsed("\n".join(said.text for said in claim.statements if said.kind != "code" or said.role)).words
    return any(parsed(said.code).words & claim.claim.words - touched for said in claim.statements)


def _gives_the_new_value(claim: CodeClaim) -> bool:
    """Of a line that the claim also names."""
    text, changes = claim.claim, [said for said in claim.statements if said.kind == "changed"]
    values = [mention for mention in claim.mentions if mention.detail.value]
    if len(values) != 1 or len(text.details) > 1 or not is_of_the_present(text) or EXCLUDES.search(text.text):
        return False
    place = [said for said in changes if values[0].is_in(said.code) and parsed(said.after).details]
    return any(parsed(said.code).words & text.words - parsed(values[0].detail.text).words for said in place)
