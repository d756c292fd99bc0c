"""Words that are judged from a box's crop, each against the others that could hold in its place."""

from bind.inference.language import english

_ALTERNATIVES = [
    ("striped", "spotted", "checkered", "plain"),
    ("empty", "full"),
    ("open", "closed"),
    ("sitting", "standing", "lying down"),
    ("sleeping", "awake"),
    ("smiling", "serious"),
    ("flying", "perched"),
    ("broken", "intact"),
    ("damaged", "undamaged"),
    ("dirty", "clean"),
    ("wet", "dry"),
    ("ripe", "unripe", "rotten"),
    ("sliced", "whole"),
    ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "gray"),
]
_SAME = {
    **{"stripy": "striped", "stripey": "striped", "dotted": "spotted", "plaid": "checkered", "filled": "full"},
    **{"shut": "closed", "opened": "open", "seated": "sitting", "sitting down": "sitting", "standing up": "standing"},
    **{"lying": "lying down", "laying down": "lying down", "asleep": "sleeping", "grey": "gray"},
}
_GROUPS = {word: group for group in _ALTERNATIVES for word in group}
# The detector knows colours, so "red car" is one name. So is "whole wheat bread".
BEFORE_A_NOUN = frozenset(_GROUPS.keys() | _SAME.keys()) - english.COLOURS - {"whole", "serious"}
# "Running shoe" is a name, and "people running" is not.
AFTER_A_NOUN = BEFORE_A_NOUN | english.words(
    "walking running jumping swimming eating drinking dancing skiing surfing skating playing talking laughing crying "
    "waving kneeling crouching grazing smoking working reading cooking parked"
)


def phrases(word: str, noun: str) -> list[str]:
    """The phrase for a noun so described, and then those for what it could be instead."""
    word = _SAME.get(word, word)
    rivals = [other for other in _GROUPS.get(word, ()) if other != word]
    return [_joined(each, noun) for each in (word, *rivals)] + [noun] * (not rivals)


def _joined(word: str, noun: str) -> str:
    return f"{noun} {word}" if word.split()[0].endswith("ing") else f"{word} {noun}"
