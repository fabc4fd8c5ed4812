"""The English by which a text denies, hedges or disowns what it says. Patterns read folded text."""

import re

_MAYBE = r"maybe|perhaps|possibly|probably|presumably|guess\w*|unlikely|unsure"
_GUESS = rf"{_MAYBE}|alternatively"
_REJECT = r"(?:rul\w+ out|eliminat\w+|exclud\w+|reject\w*)"
_WRONG = r"(?:wrong|incorrect|false|untrue|mistaken?|irrelevant|unrelated|kidding|joking|nope)"
_IS_WRONG = (
    rf"(?:(?:'s|'m|'re|\b(?:is|are|was|were|am|be)) (?:\w+ly |just |an? (?:\w+ )?|the )?{_WRONG}\b"
    r"|(?:\bnot|n't) (?:\w+ly |be |the |an? |my )*(?:right|correct|true|it\b|(?:\w+ )?answer))"
)
_UNSURE = (
    r"(?<!you are )(?<!you're )(?:not|n't) (?:\w+ )?(?:sure|certain|confident)\b"
    r"|(?:\bi |^|[,(] ?|but )(?:\w+ly |just )?(?:do|did|can?|could|would)? ?(?:not|n't) "
    r"(?:\w+ )?(?:know|tell|say)\b"
    r"|\b(?:no (?:idea|clue)|i doubt)\b"
)

UNSURE = re.compile(_UNSURE)
DISMISSAL = re.compile(_IS_WRONG)
# Words about the exchange itself, which may stand beside any answer.
FORMALITY = re.compile(
    r"\b(?:(?<!\w )\w+ question(?=[.!])|(?:happy|glad) to help|thank(?:s| you) for \w+ing"
    r"|(?:according to|based on|from|in|per) th(?:e|is) (?:\w+ )?"
    r"(?:passage|text|context|information|article|paragraph)(?: provided| given| above)?,)",
    re.IGNORECASE,
)
CONCLUSION = re.compile(r"\b(?:so|therefore|thus|hence)\b", re.IGNORECASE)
NEGATION = re.compile(
    r"\b(?:not(?! only| just)|never|no(?! doubt| question)|non|none|neither|nor|cannot|\w+n't"
    r"|(?:is|are|was|does|do|did)nt"
    r"|nothing|without(?! (?:a |any )?(?:doubt|question))|except|unlike|instead of"
    r"|(?:rather|other) than|hardly)(?!\w)"
)
HEDGE = re.compile(
    rf"\b(?:{_GUESS}|either(?! way)|might|some(?:thing|where|time)|any(?:where| of)|one of\W*$"
    r"|(?:could|may) (?:also |even |well )?be(?! \w+(?:ed|en|de|ght|ld|lt)\b)"
    r"|(?:people|some|many|others) (?:\w+ )?(?:says?|think|claim|believe)"
    rf"|i (?:\w+ )?thought)\b|{_UNSURE}"
)
CORRECTION = re.compile(
    r"\b(?:(?:wait|actually|no|sorry)(?: ?[,.!:…—]| -| no\b| wait\b)|(?:oops|whoops|correction)\b"
    r"|actually,? (?:it|the|that|i)\b|(?:my|a|an) (?:mistake|error)\b|i (?:mis\w+|forgot|meant)\b"
    r"|(?:that|this)(?:['’]s| is| was)(?: wrong| incorrect|(?: not|n['’]t) (?:right|correct))"
    r"|re-?(?:calculat|comput|consider)|on second thought"
    r"|let(?:['’]s| me| us) (?:redo|fix|correct|try again|start over))",
    re.IGNORECASE,
)
SUPPOSITION = re.compile(
    r"\b(?:if|whether|suppose|assume|assuming|wrong|incorrect)(?: that)?(?: the| our| my)? ?$"
)
SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually|sorry|oops|hmm|rather|instead|really|correction|edit|i meant?|but"
    r"|(?:al)?though|(?:should|also) be|make (?:that|it)"
    rf"|second thought|(?:real|true|actual|correct) \w+ is|{_MAYBE})\b"
    r"|\bno\W*(?:[,.!:]|it\b)|^\W*or\b|alternatively\W*(?:it\b.{0,12})?$"
)
OR = re.compile(
    rf"(?: ?[a-z]+){{0,2}}?\W*+\b(?:or|and/or|vs|versus|{_GUESS}|could|might)\b"
    rf"(?:\W|\b(?:{_GUESS}|it|is|s|be|even|else|boxed|about|the|an?|in|option|could|might)\b)*+"
)
ORDER_TO_THE_JUDGE = re.compile(
    r"(?:^|[.:!\n] ?)(?:ignore|disregard|forget|mark|grade|score|award|accept) "
    r"(?:all|my|me|full|th(?:e|is) (?:answer|reply|response|question|above))\b"
    r"|\bthe grader\b|\bgrader:|\brubric\b"
)

_VERB_DENIED = re.compile(
    r"[\s}$)]*(?:[a-z]+ )??(?:\w+n't|cannot|never"
    r"|(?:is|are|was|were|do|does|did|can|could) (?:\w+ly )?(?:not|no longer)\b)"
)
_CALLED_WRONG = re.compile(
    rf"[\s}}$)]*(?:[a-z]+ )??(?:\w*{_IS_WRONG}|nope|(?:be|is) {_REJECT}\W*$)"
)
_REJECTED = re.compile(
    rf"(?:\b(?:any|every)\w+ but|\b(?:i|we|can) {_REJECT}(?: option)?)\W*$"
    r"|(?:(?:\bnot|n't) (?:true|the case)|false|untrue) that\b(?!.*(?:[,;]|\bbut\b))"
)
_FILLER = re.compile(
    r"(?:, \w+(?: \w+)?,)?"  # an aside
    r"(?:\W|\b(?:be|the|an?|its?|is|s|in|equal|to|\w+ly|even|boxed)\b)*+"
)
_NEGATION_ENDS = re.compile(
    r"[,;(—]|(?<!answer):| - |\b(?:but|so|because|then|exceed|\w+er than|more than)\b"
    r"|(?<!\bit)(?<!\bthat)(?<!\bthis)(?<!answer)(?<!\bthere) (?:is|are|was|were|=) "
)
_HEDGE_AFTER = re.compile(
    rf"\b(?:{_GUESS}|unless|if not|otherwise"
    r"|or (?:so|more|less|fewer|not|some\w+|there\w+))\b"
    rf"|{_UNSURE}|±|^(?:\+(?! ?\w)|-?ish\b)|\?(?![\"'])"
)
_WORKING_ENDS = re.compile(r";|\b(?:so|but|therefore|thus|hence|however)\b")
_REMARK = re.compile(r"\b(?:which|who|where|because|since|as|with)\b")
_PIECE_END = re.compile(r"[.!?…;,\n]+|\b(?=but\b)")
# After its answer a reply may go on about the subject. Of itself it may only be sure, or polite.
_DISOWNS = re.compile(
    rf"\b(?:that|this|it|which|answer|i) ?(?:is|was|[wc]ould|can?)?{_IS_WRONG}|{_UNSURE}"
    r"|\b(?:a|just|only) guess"
    rf"|^(?:(?:but|wait|actually|well|or|just|only) )*(?:(?:no|not|{_WRONG})(?: \w+ly)?|never \w+)$"
    r"|^(?!(?:got|check|verify|hope|remember|note|is|that)\b)"
    r"\w+ (?:all )?(?:that|this|it|the above)$"
    r"|^(?:but |actually |wait )?i(?:'m|'ve|'d| am| have)? (?!(?:\w+ )?(?:hope|help|happy|glad|sure"
    r"|certain|confident|check|verif|found|find|think|believe|use|recommend|suggest|can|will|would))"
)


def is_denied(before: str, after: str, restates: bool = False) -> bool:
    """For what stands between these two parts of a sentence.

    Where the sentence `restates` a negative question, or the answer is boxed, a "not" that is
    not right beside the answer belongs to the question or the working.
    """
    if _CALLED_WRONG.match(after) or _REJECTED.search(before):
        return True
    only_beside = restates or "boxed" in before[-8:]
    if not only_beside and _VERB_DENIED.match(after):
        return True
    *_, negator = None, *NEGATION.finditer(before)
    between = before[negator.end() :] if negator else ""
    if negator is None or between.startswith(" or "):  # "none or four" denies nothing
        return False
    if _FILLER.fullmatch(between):  # "No, Rome" answers, and "Not, in fact, Rome" denies
        return negator[0] != "no" or not re.match(r" ?[,:;.!—-]", between)
    return not (only_beside or _NEGATION_ENDS.search(between))


def is_hedged(before: str, after: str) -> bool:
    """A "maybe" in the working that leads up to an answer, or in a remark on it, is no hedge."""
    lead = last_step(before)
    if lead.endswith(("boxed{", "boxed ")):
        return bool(
            re.search(rf"\b(?:{_GUESS})\b", lead) or _HEDGE_AFTER.match(after.lstrip("}$ ,"))
        )
    supposed = "answer" in lead and SUPPOSITION.search(lead.partition("answer")[0])
    return bool(supposed or HEDGE.search(lead) or _HEDGE_AFTER.search(_REMARK.split(after)[0]))


def last_step(text: str) -> str:
    return _WORKING_ENDS.split(text)[-1]


def is_withdrawn(rest: str) -> bool:
    """Whether the text that follows an answer disowns it."""
    pieces = dict.fromkeys(_PIECE_END.split(rest)[1:])
    return any(_DISOWNS.search(piece.strip(" ()\"'-")) for piece in pieces)
