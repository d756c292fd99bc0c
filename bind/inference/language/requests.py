"""Takes the question, the command and the politeness off a clause, and refuses what boxes cannot answer."""

import re
from typing import NamedTuple

from bind.errors import InputError

TRY = "Name the things to find, as in “dog, red car”, “the cup on the left” or “people without a helmet”."


def pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_PICTURE = r"(?:photo(?:graph)?|picture|pic|image|scene|shot|frame|screenshot)s?"
_THIS_PICTURE = rf"(?:the|this|that|these|my) {_PICTURE}"
_DETERMINER = r"(?:the|all|every|each|any|an?|my|this|these|those)\b"
_GREETING = r"(?:hi|hello|hey|ok|okay|so|now|then|also|and|just|well|yes|excuse me|sorry|good morning|hi there)"
_SPELLED_OUT = [
    (pattern(r"\bw/o\b"), "without"),
    (pattern(r"\bw/ ?"), "with "),
    (pattern(r"\band ?/ ?or\b"), "or"),
    (
        pattern(r"\b(?:(?:closest|nearest) to (?:the camera|me|us)|(?:in|at) (?:the )?front(?! of| \w))\b"),
        "in the foreground",
    ),
    (
        pattern(r"\b(?:(?:farthest|furthest) (?:away|from (?:the camera|me|us))|(?:in|at) the back(?! of| \w))\b"),
        "in the background",
    ),
    (pattern(r"\bcan(?:'t|not)\b"), "can not"),
    (pattern(r"\b(is|are|do|does|has|have)n'?t\b"), r"\1 not"),
    (pattern(r"\b(what|where|who|there|that|it|how)'s\b"), r"\1 is"),
    (pattern(r"\b(what|where)s\b"), r"\1 is"),
    (pattern(r"\bi'?m\b"), "I am"),
    (pattern(r"\bi'd\b"), "I would"),
    (pattern(r" and (?:then |also )?(?=how many|where|find |count |show me|tell me)"), ", "),
    (pattern(r"\b(is|does|are|do) (?:he|she|they)(?= (?:not )?(?:wear|hold|carr|have|sit|stand))"), r"\1 the person"),
    (pattern(r"\bi've\b"), "I have"),
]
_OPENING = pattern(
    rf"(?:{_GREETING} )*(?:"
    r"(?:can|could|would|will) (?:you|u)(?: be able to)?|(?:help|let) (?:me|us)(?: to)?|let's|try to|go ahead and"
    r"|(?:i|we) (?:want|need|would like|wanna)(?: you)?(?: to)?(?: know| see)?|(?:i am|we are) trying to"
    r"|(?:i am|we are) (?:looking|searching) for|(?:i|we) (?:have )?(?:lost|can not find|can not see)|i wonder"
    r"|(?:do you know|tell me|check|see|find out)(?: if| whether|(?= how| where))|(?:if|whether)(?= there)"
    r"|how many(?: of)?|how much|(?:what is |give me |tell me )?(?:the )?(?:total )?(?:number|count|amount) of"
    r"|(?:find|show|get|give|point out to) (?:me|us)|count up|find|detect|locate|count|show|identify|highlight|select"
    r"|(?:look|looking|search|searching|scan|check) for|point (?:to|at|out)|pick out|zoom in on"
    r"|(?:draw|put) (?:an? )?(?:bounding )?(?:box|boxes|rectangles?|circles?) (?:around|round|on|over)"
    r"|(?:box|mark|spot|circle|label|outline|tag|list|search|see|get|track|segment|blur|hide|crop|cut out)"
    rf"(?= {_DETERMINER})"
    r"|where (?:is|are|can i (?:find|see)|did i (?:put|leave))|where|which(?: of)?"
    r"|(?:is|are) there|there (?:is|are)|(?:do|did) (?:you|u) (?:see|find|spot|notice)|see(?= \w+s\b)"
    rf"|(?:does|do) (?:{_THIS_PICTURE}|it|this) (?:contain|have|show|include)"
    r"|is (?:this|that|it)(?= an?\b)|are these"
    rf"|(?:an? |the |all |any )?{_PICTURE} (?:of|with|showing|containing)|(?:instances|examples) of"
    r"|what about|how about"
    r")(?::? |:?$)"
)
_FILLER = pattern(
    r"\b(?:please|pls|plz|kindly|thanks(?: a lot| in advance)?|thank you(?: very much)?|for (?:me|us)|if any"
    r"|in total|altogether|exactly|(?:in |over )?here|(?:are|is) there|there (?:are|is)"
    r"|(?:that )?(?:(?:can|do) (?:you|u|i)|you can|you) (?:see|find|count|spot|detect)"
    r"|(?:are|is) (?:visible|shown|present|pictured)|can be seen|do (?:i|we) have|appears?"
    rf"|(?:(?:are|is) )?(?:in|on|from|within) {_THIS_PICTURE}|(?<=\w )of {_THIS_PICTURE}$|in (?:it|this|there)$"
    r"|(?:(?:are|is) )?in (?:the|this|my) (?:room|kitchen|office|class|classroom|area|group|crowd"
    r"|field|park|parking lot|car park|forest|garden|yard|pasture|city|restaurant|store|shop|warehouse)"
    r"|(?:(?:are|is) )?on (?:the |this )?(?:construction |building )?site)(?![\w-])"
)
_ENDING = pattern(r"(?: (?:is|are|located|there|now|too|as well|or not))+$")
_NOTHING_NEW = pattern(rf"(?:{_GREETING}|(?:and )?(?:count |find |show )?(?:it|them|one)(?: all)?|etc|cheers)?")
_PARTS_OF = pattern(r"^(.+) do(?:es)? ((?:the|this|that|these) .+) have$")  # "how many legs does the dog have"
_YES_OR_NO = pattern(r"(?:is|are|does|do|has|have) (?!not\b)")
_WHO = pattern(r"^who (?=(?:is |are |does )?(?:not )?(?:wear|hold|carr|ha[sv]|sit|stand|rid|with|on |in the mid|next))")
_FIRST_NAME = (
    "(?:john|james|david|michael|robert|william|richard|thomas|peter|paul|george|daniel|tom|joe|mike|steve|chris|alex"
    "|sam|ben|kevin|brian|donald|barack|elon|taylor|mary|sarah|anna|emma|maria|lisa|laura|jane|kate|emily|julia|susan"
    "|jennifer|jessica|linda|karen|alice|michelle|sophie|olivia)"
)
_CANNOT = [
    (
        r"^(?:read|transcribe|translate|ocr|spell)\b|\b(?:says?|saying|written|spelled|read (?:it|them|the))\b"
        r"|^what\b.*\b(?:text|number|price|title|words?)\b",
        "BIND cannot read text. It can find where text is: try “text”, “sign” or “license plate”.",
    ),
    (
        r"^(?:who|whose|recogni[sz]e)\b|^what\b.*\bname\b|^is (?:this|that|he|she|it) (?-i:[A-Z][a-z])"
        rf"| (?:named|called) |^{_FIRST_NAME}(?: (?-i:[A-Z][a-z]+))?$",
        "BIND cannot tell who someone is. Try “person” or “face”, or show it an example picture.",
    ),
    (
        r"^how (?:old|tall|big|far|heavy|long|large|fast|wide|high|deep)\b|\b(?:costs?|weighs?|worth)$"
        r"|\b(?:old|young|cheap|heavi|fast|new|pretti|cut)est\b|^the (?:best|worst|most|least) ",
        "BIND cannot tell ages, prices, weights or real sizes, or judge things. Try “the biggest dog”.",
    ),
    (
        r"^(?:different |distinct )?(?:kinds|types|sorts|species|breeds) of |^(?:different|distinct) ",
        "BIND counts things, and not their kinds. Name each kind, as in “apple, pear, banana”.",
    ),
    (
        r"^what colou?r\b",
        "BIND cannot name a colour. It can find things of a colour: try “red car, blue car”.",
    ),
    (
        r"\b(?:behind|in front of)\b",
        "BIND cannot tell what is in front of what. Try “next to”, “left of”, “above” or “under”.",
    ),
    (
        r"^(?:remove|erase|delete|replace|edit|enhance|generate|make|add|change|draw|paint|turn)"
        r" (?:the|an?|all|it|this|me|my)\b",
        f"BIND finds things, and cannot paint or retouch a photo. {TRY}",
    ),
    (
        r"^(?:what|describe|explain|caption|summari[sz]e)\b"
        r"|^(?:everything|anything|something|all)(?: else)?(?:$| (?:on|in|but|except)\b)",
        f"BIND cannot describe a photo or answer open questions. {TRY}",
    ),
]
_REFUSALS = [(pattern(asked), answer) for asked, answer in _CANNOT]


class Request(NamedTuple):
    words: str  # for the things; empty if the clause was only politeness
    framed: bool  # it was a question or a command that is known
    yes_or_no: bool  # as in "is the door open", so it must hold a condition


def spell_out(text: str) -> str:
    for short, long in _SPELLED_OUT:
        text = short.sub(long, text)
    return text


def unwrap(clause: str) -> Request:
    """Raises `InputError` for what cannot be done."""
    words = " ".join(_FILLER.sub(" ", _opened(clause)).split())
    words = _ENDING.sub("", _opened(words))
    words = _PARTS_OF.sub(r"\1 on \2", words)
    words = _WHO.sub("person that ", words)
    if _NOTHING_NEW.fullmatch(words):
        return Request("", True, False)
    for asked, answer in _REFUSALS:
        if asked.search(words):
            raise InputError(answer)
    question = _YES_OR_NO.match(words)
    return Request(words[question.end() :] if question else words, words != clause, bool(question))


def _opened(clause: str) -> str:
    while opening := _OPENING.match(clause):
        clause = clause[opening.end() :]
    return clause
