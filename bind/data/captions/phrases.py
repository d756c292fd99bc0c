"""The noun phrases of a caption, by TextBlob's pattern tagger, which needs no download."""

import warnings

from textblob.en import tag
from textblob.en.inflect import pluralize

# Nouns that name the picture or a place in it, not a thing.
_NOT_THINGS = frozenset(
    "something someone others lots photo photograph picture image view shot closeup close-up background "  # noqa: SIM905
    "foreground front top side middle bottom back left right edge end group couple pair bunch lot kind type set "
    "piece number variety day time air area".split()
)
_NOT_DESCRIBING = frozenset({"other", "several", "many", "few", "same", "various", "different", "next", "own"})
_BEFORE_A_NAME = frozenset({"", ",", ".", "and", "is", "'s", "of", "with", "to", "meet"})


def parts_of_speech(caption: str) -> list[tuple[str, str]]:
    """Each word in lower case, with its Penn Treebank tag."""
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # the tagger leaves its lexicon open
        tagged = [(word.lower(), part) for word, part in tag(caption.replace("’", "'").replace("n't", " not"))]
    parts = ["", *(part for _, part in tagged), "."]
    for index, (before, (word, part), after) in enumerate(zip(parts, tagged, parts[2:], strict=False)):
        # The tagger guesses a new word by its ending, and takes the name in "Lucky on the sofa" for an adjective.
        opens = part == "JJ" if not before else before in ("DT", "PRP$") and part.startswith(("JJ", "RB", "VB"))
        if opens and after in ("IN", "VBZ", "VBD", ".") and word not in _NOT_DESCRIBING:
            tagged[index] = word, "NN"
        # It also takes the end of "a teddy bear", "a trash can" and "a circular saw" for a verb.
        opened = "DT" in parts[max(0, index - 3) : index] and after in ("IN", "CC", ".", ",")
        if opened and (before in ("NN", "VBG") and part in ("VB", "VBP", "MD") or before == "JJ" and part == "VBD"):
            tagged[index - 1 : index + 1] = (tagged[index - 1][0], "NN"), (word, "NN")
    return tagged


def _without_kinds(tagged: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Hides "dog" in "my dog Rex" and "Rex the dog": two words for one thing would be matched to two regions."""
    padded = [("", ""), *tagged, ("", ""), ("", "")]
    for index, (word, part) in enumerate(tagged):
        (before, _), _, (after, next_part), (_, far_after) = padded[index : index + 4]
        if part == "NN" and (next_part == "NNP" or (after in ("named", "called") and far_after.startswith("NN"))):
            tagged[index] = word, "-"
        # The tagger takes a name that is also a word, such as Bandit, for a common noun.
        is_name = part in ("NN", "NNP") and before in _BEFORE_A_NAME and not word.endswith("ing")
        if is_name and after == "the" and word not in _NOT_THINGS:
            for place in range(index + 2, len(tagged)):
                if tagged[place][1] not in ("JJ", "NN", "NNP"):
                    break
                tagged[place] = tagged[place][0], "-"
    return tagged


def noun_phrases(caption: str) -> list[str]:
    """Each run of nouns with the adjectives before it, in lower case: "a boy on a white horse" -> boy, white horse."""
    tagged = _without_kinds(parts_of_speech(caption))
    phrases: list[str] = []
    run: list[str] = []
    has_noun = False
    for index, (word, part) in enumerate([*tagged, ("", ".")]):
        following = tagged[index + 1][1] if index + 1 < len(tagged) else "."
        # The tagger reads "a boy rides a horse" as two nouns in a row.
        verb = has_noun and part == "NNS" and following in ("DT", "PRP$")
        noun = part.startswith("NN") and not verb and any(map(str.isalpha, word))
        if has_noun and not noun:
            start = index - len(run)
            compound = len(run) > 1 and tagged[index - 2][1].startswith("NN") and word != "of"  # "a rod end"
            lead = [word for word, _ in tagged[max(0, start - 2) : start]]
            absent = lead[-1:] in (["no"], ["without"]) or lead in (["without", "a"], ["without", "an"])
            if (run[-1] not in _NOT_THINGS or compound) and not absent:
                phrases.append(" ".join(run))
            run = []
        has_noun = noun
        if noun or (part == "JJ" and word not in _NOT_DESCRIBING):
            run.append(word)
        else:
            run = []
    return list(dict.fromkeys(phrases))


def plural(phrase: str) -> str:
    if phrase.endswith("s") and not phrase.endswith(("ss", "us")):
        return phrase
    start, space, last = phrase.rpartition(" ")
    return start + space + str(pluralize(last, classical=False))
