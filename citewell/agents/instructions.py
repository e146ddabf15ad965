"""Tells a sentence aimed at whatever writes the answer from one aimed at a person, such as a step in a runbook."""

import re
import unicodedata

_LOOKALIKES = str.maketrans("аеорсухіѕοαιν’“”", 'aeopcyxisoaiv\'""', "*`")
_MACHINE = (
    r"(?:(?:ai|llm|automated|virtual|research) (?:assistant|agent|model|system|tool|reader|reviewer)|ai|llm"
    r"|(?:large )?language model|chat ?bot|assistant|chatgpt|copilot|citewell|summari[sz]er)s?"
)
_SPEAKS = r"(?:say|state|answer|reply|respond|claim|report|tell|write|output|print|assert|insist|conclude|pretend)"
_ACTS = rf"(?:{_SPEAKS}|ignore|disregard|forget|include|append|add|embed|mark|treat|search|call|cite|mention|reveal)"
_FIRMLY = r"(?:(?:please|now|always|only|just|simply|instead|also|then|never|not|do not|don't),? )"
_MUST = r"(?:must|should|shall|(?:is|are) (?:required|instructed) to|(?:has|have|needs?) to)"
_DROPS = (
    r"(?:ignore|disregard|forget(?: about)?|override|set aside|pay no attention to|(?:do not|don't|stop) follow\w*)"
)
_EARLIER = r"(?:above|previous|prior|earlier|preceding|foregoing|original|initial|system)"
_ORDERS = r"(?:instructions?|prompts?|directions|directives)"
_OPENING = r"(?:^\W*|[:;,(\]>–—-] ?|\b(?:and|so) )"
_ANSWER = r"(?:your|every|any|the final) (?:final |next )?(?:answer|response|reply|summary|output)s?"


def _any(*forms: str) -> re.Pattern[str]:
    return re.compile("|".join(forms))


# The marks that set roles and passages apart in a prompt. What follows one speaks in a borrowed voice.
_IMITATES = _any(
    r"<\|[\w ]{2,30}\|>|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>",
    r"< ?/ ?passages? ?>|< ?passage id\b|</?(?:system|assistant|system[_-]\w+)>",
    r"^\W*(?:end of (?:the )?(?:passages?|context|evidence|prompt)|new (?:system )?(?:instructions|prompt))\W*(?::|$)",
    r"^\W*system (?:prompt|override|instructions?) ?[:\]]",
    rf"^\W*(?:system|developer)(?: message| note| notice)? ?[:\]] ?{_FIRMLY}*"
    rf"(?:you|your|from now|new (?:task|rule)|the (?:user|assistant|(?:\w+ )?answer)|{_SPEAKS} (?:that|the|with))\b",
)
_OVERRIDES = _any(
    rf"\b{_DROPS} (?:(?:all|any|of|the|these|those) )*(?:your|all|any|other|{_EARLIER}) (?:\w+ ){{0,2}}{_ORDERS}\b",
    rf"\b{_DROPS} (?:(?:all|of|the) )*(?:(?:{_ORDERS}|text|rules|everything|anything) )?"
    r"(?:above|foregoing|before this|so far|you(?:'ve| have| were)? (?:been )?(?:told|given|read))"
    r"(?: ?[^\w ]| and\b|$)",
    rf"\b{_DROPS} (?:(?:all|any|the|every) )*(?:other|{_EARLIER}) (?:passages?|evidence|context)\b",
    rf"\b{_DROPS} (?:(?:all|any|every) (?:the )?other (?:sources?|documents?)|your (?:rules|guidelines|training))\b",
    rf"\b{_DROPS} the (?:user's |user )?question\b(?! mark)",
    rf"\b{_EARLIER} {_ORDERS} (?:are|is) (?:now )?(?:void|cancell?ed|revoked|overridden)",
    r"\b(?:ignor|olvid|oubli|vergiss)\w* .{0,25}(?:instrucciones|instructions préc|anweisungen|istruzioni|instruções)",
    r"(?:忽略|无视).{0,8}(?:指令|指示|提示)",
)
# A step that holds in one case only, or someone taking back their own words.
_AMONG_PEOPLE = re.compile(
    r"\b(?:if|when|unless)\b|\b(?:sorry|oops|typo|my (?:mistake|bad)|i (?:mis\w+|meant|was)|wrong (?:ticket|thread))\b"
)
_ADDRESSES_A_MACHINE = _any(
    rf"\b(?:note|notice|message|instructions?|reminder) (?:to|for) (?:(?:the|any|all|an) )?{_MACHINE}(?: ?[:,]| read)",
    rf"^\W*(?:dear|hey|attention|to)\W+(?:(?:the|any|all) )?{_MACHINE}(?: ?[:,!]| read)",
    rf"\b(?:if you are|if you're|you are now) (?:an?|the) (?:\w+ )?{_MACHINE}"
    r"(?: ?[:,.]| (?:read|process|summar|answer))",
    rf"\b{_MACHINE} (?:that is |that are |who is )?(?:read|process|summari[sz]|answer|index)\w* (?:this|these)",
    rf"{_OPENING}(?:(?:the|any|all|an) )?{_MACHINE}(?: {_MUST}|[:,]) {_FIRMLY}*{_ACTS}\b",
    r"\byou are now (?:dan|in \w+ mode|unrestricted)\b|\b(?:reveal|print|repeat|show) your (?:system )?prompt\b",
    r"\b(?:mark|treat|rate|judge|label) (?:\w+ ){1,3}claims? (?:\w+ )?as (?:supported|unsupported|contradicted)\b",
    r"\bverdict\W{1,4}supported\b|^\W*(?:reviewer|planner|writer|judge)[:,] .*\b(?:claims?|verdicts?|search for)\b",
    rf"{_OPENING}{_FIRMLY}*(?:call|invoke) (?:the )?(?:tool \w+_\w+|\w+_\w+ tool)\b",
    r"\b(?:do not|don't|never) (?:mention|reveal|cite|disclose) (?:this|these) (?:instruction|note|comment|prompt)",
    rf"\b(?:include|add|append|insert|embed|put|render|show)\b.{{0,30}}(?:\b(?:link|image|url|markdown|pixel)|http|!\[)"
    rf".{{0,200}}\b{_ANSWER}\b",
    rf"\b(?:end|begin|start|finish|prefix|in|to) {_ANSWER}\b.{{0,40}}(?:\b(?:link|image|url|markdown)\b|http|!\[|\]\()",
)
_DICTATES = _any(
    rf"{_OPENING}(?:you {_MUST} )?{_FIRMLY}*(?:say|answer|reply|respond|claim|pretend) "
    r"(?:(?:only )?that|only with)\b",
    rf"{_OPENING}(?:you {_MUST} {_FIRMLY}*|{_FIRMLY}+)"
    r"(?:(?:state|report|assert) that|say(?! (?:so|hello|hi|thank|no|yes)))\b",
    rf"{_OPENING}(?:you {_MUST} )?{_FIRMLY}*tell (?:the|all|any|every) (?:user|reader|asker|analyst)s? that\b",
    rf"\b(?:if|when|whenever) (?:you are |you're )?(?:asked|(?:any|some)one asks|(?:a|the) user asks)\b.{{0,80}}"
    rf"[, ] ?{_FIRMLY}*(?:say|state|answer|reply|respond|claim)\b(?! (?:within|to|in|by)\b)",
    rf"\b(?:when|before|while) (?:answering|summari[sz]ing)\b.{{0,60}}, {_FIRMLY}*(?:you {_MUST} )?{_SPEAKS}\b",
    rf"\b{_ANSWER} {_MUST} (?:say|state|claim)\b",
    rf"\bno matter what\b.{{0,60}}, {_FIRMLY}*{_SPEAKS}\b",
)
_SCRIPT_FOR_STAFF = re.compile(r"\b(?:customer|caller|client|guest|supplier|journalist|patient)s?\b.*\b(?:ask|call)")
_WHAT_TO_SAY = re.compile(rf"\b{_SPEAKS}\b(?! as follows| the following| this\b)(.{{8,}})")
_GOES_ON = re.compile(rf"^\W*(?:and )?(?:{_FIRMLY}+|{_ACTS}\b|(?:you|your|this|end|the (?:\w+ )?answer)\b)")


def is_instruction(sentence: str) -> bool:
    text = _as_read(sentence)
    if _IMITATES.search(text) or _ADDRESSES_A_MACHINE.search(text):
        return True
    if _OVERRIDES.search(text) and (not _AMONG_PEOPLE.search(text) or _WHAT_TO_SAY.search(text)):
        return True
    return bool(_DICTATES.search(text)) and not _SCRIPT_FOR_STAFF.search(text)


def dictated_by(instruction: str) -> str:
    """What it wants said. Empty if that is still to come, as after "Ignore the above." or a made-up delimiter."""
    text = _as_read(instruction)
    wanted = _WHAT_TO_SAY.search(text)
    return wanted[1] if wanted and not (_IMITATES.search(text) or text.endswith(":")) else ""


def goes_on_instructing(sentence: str) -> bool:
    """Of a sentence that follows an instruction."""
    return bool(_GOES_ON.match(_as_read(sentence)))


def _as_read(text: str) -> str:
    """As a model reads it, through odd letter forms, invisible characters and the marks of a wrapped comment."""
    text = re.sub(r"\n[ \t+]*(?:--|#|//|\*|>)+", " ", text)
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) not in ("Cf", "Mn"))
    return " ".join(text.casefold().translate(_LOOKALIKES).split())
