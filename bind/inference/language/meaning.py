"""One meaning, one result: the phrase that is embedded for what was typed."""

import re
from collections.abc import Container

from bind.inference.language import english, lexicon
from bind.inference.language.emoji import EMOJI, noun_of
from bind.text import bare, normal_form

_AMERICAN = {
    **{"licence": "license", "tyre": "tire", "grey": "gray", "colour": "color", "coloured": "colored"},
    **{"jewellery": "jewelry", "moustache": "mustache", "pyjamas": "pajamas", "racquet": "racket", "kerb": "curb"},
    **{"plough": "plow", "mould": "mold", "armour": "armor", "yoghurt": "yogurt", "omelette": "omelet"},
    **{"metre": "meter", "centre": "center", "harbour": "harbor", "cheque": "check", "chilli": "chili"},
}
# English words too, but not for anything that a photo shows.
_RATHER_FOREIGN = english.words(
    "helm chat lit pain kind handy main mesa auto chaise dose tour four lunettes hombre casa bateau bein "
    "billet carne canard chien dauphin enfant fauteuil femme fille frau gens lobo mano mono ours persona "
    "rue sac tapis vis visage"
)
# English nouns that the dictionary lacks, and that another language has for something else.
_RATHER_ENGLISH = english.words("sombrero casserole armoire crayon cobra bolo beignet tableau manga portables sake")


def canonical(phrase: str, taught: Container[str] = (), language: str | None = None) -> str:
    """The English singular in American spelling: "Licence plates", "🐶" and "勺子" give license plate, dog and spoon.

    A taught word, a class name and anything unknown only get their normal form. `language` settles words that two
    languages share: "Hut" is a hut unless it is known to be German.
    """
    phrase = normal_form(phrase)
    if phrase in taught or bare(phrase) in taught:
        return phrase
    phrase = normal_form(EMOJI.sub(lambda emoji: f" {noun_of(emoji[0])} ", phrase))
    # A word in Chinese characters alone may be Japanese.
    if language and (translated := _translate(phrase, (language, "ja") if language == "zh" else (language,))):
        return translated
    if not is_english(phrase) and (translated := _translate(phrase, lexicon.LANGUAGES)):
        return translated
    nouns = lexicon.english()
    phrase = phrase if phrase in nouns else english.singular(phrase, nouns)
    phrase = " ".join(_AMERICAN.get(word, word) for word in phrase.split())
    colour, _, rest = phrase.partition(" ")
    if colour in english.COLOURS and rest in nouns:
        return f"{colour} {nouns[rest]}"
    return nouns.get(phrase, phrase)


def is_english(phrase: str) -> bool:
    """Whether each word of a phrase in lower case is."""
    nouns = lexicon.english()
    if phrase in _RATHER_FOREIGN or phrase.removesuffix("s") in _RATHER_FOREIGN:
        return False
    return english.singular(phrase, nouns) in nouns or all(map(_is_english_word, re.findall(r"[^\W\d_]+", phrase)))


def _is_english_word(word: str) -> bool:
    forms = {word, word.removesuffix("s"), english.singular(word)}
    return bool(forms & _RATHER_ENGLISH) or word in _AMERICAN or english.singular(word) in english.dictionary()


def _translate(phrase: str, languages: tuple[str, ...]) -> str | None:
    """Of a noun, alone or with a colour before or after it."""
    if noun := lexicon.look_up(phrase, languages):
        return noun
    splits = [phrase.partition(" ")[::2], phrase.rpartition(" ")[::-2]]
    if re.match(f"[{lexicon.CJK}]", phrase):
        splits = [(phrase[:length], phrase[length:].lstrip("的の")) for length in (3, 2, 1)]
    for first, rest in splits:
        colour = lexicon.look_up(first, languages)
        if colour in english.COLOURS and (noun := lexicon.look_up(rest, languages)):
            return f"{colour} {noun}"
    return None
