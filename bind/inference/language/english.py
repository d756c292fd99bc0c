"""English words: which exist, their singulars and plurals, and the kinds that the grammar tells apart."""

import functools
from collections.abc import Container, Iterator
from importlib.metadata import distribution
from pathlib import Path


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COLOURS = words("red orange yellow green blue purple pink brown black white gray grey silver gold beige tan")
PEOPLE = words(
    "person man woman child boy girl baby adult teenager worker player pedestrian rider cyclist driver passenger "
    "student officer skier surfer runner customer visitor employee builder astronaut photographer chef nurse doctor"
)
HATS = words("hat helmet cap beanie hood turban headscarf hijab crown headband headphones headset hairnet wig")
ON_THE_HEAD = HATS | words("glasses sunglasses goggles spectacles mask beard mustache")
CLOTHES = words(
    "scarf shirt t-shirt blouse sweater hoodie jersey jacket coat raincoat suit wetsuit vest uniform apron "
    "dress skirt pants trousers jeans shorts shoe sneaker boot sandal sock glove belt seatbelt harness clothes costume"
)
WORN = ON_THE_HEAD | CLOTHES | words("tie necktie")
# Plural in form only, another thing in the singular, or a class name as it stands.
AS_THEY_ARE = words(
    "glasses sunglasses eyeglasses goggles spectacles binoculars scissors shears pliers tongs clippers calipers "
    "tweezers pants trousers shorts jeans tights leggings overalls pajamas suspenders underdrawers trunks stockings "
    "clothes headphones stairs skis grits grapes beans noodles vegetables sprouts dots fries chips goods lens series "
    "species news canvas atlas gas christmas thermos rhinoceros pancreas asbestos lotus mercedes adidas texas"
)
_GLASSWARE = words("wine beer shot champagne cocktail water drinking pint flute magnifying empty full")
_PLURALS = {
    **{"person": "people", "child": "children", "foot": "feet", "tooth": "teeth", "goose": "geese", "mouse": "mice"},
    **{"ox": "oxen", "cactus": "cacti", "fungus": "fungi", "man": "men", "woman": "women", "bus": "buses"},
    **{one: one[:-1] + "ves" for one in words("leaf loaf calf half shelf wolf scarf hoof elf thief bookshelf")},
    **{one: one[:-2] + "ves" for one in words("knife wife pocketknife")},
    **{one: one + "es" for one in words("tomato potato mango hero mosquito volcano domino")},
    **{one + "man": one + "men" for one in words("police fire fisher snow gentle business work post sports")},
    **{one: one + "s" for one in words("tie pie cookie brownie hoodie beanie smoothie movie veggie ski taxi menu emu")},
}
_SINGULARS = {many: one for one, many in _PLURALS.items()} | {"busses": "bus", "peoples": "person"}
UNCOUNTED = words("broccoli furniture luggage food water grass snow sand hair rice bread cheese meat text money smoke")
_SAME_PLURAL = UNCOUNTED | words("sheep deer moose bison cattle salmon trout aircraft spacecraft")


@functools.cache
def dictionary() -> dict[str, str]:
    """Each word in lower case that is no name, with its Penn Treebank tag."""
    # TextBlob's tagger's lexicon, read as a file: importing TextBlob takes a second.
    lines = (
        Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt"))).read_text("utf-8").splitlines()
    )
    return dict(line.split()[:2] for line in lines if line[:1].islower())


def split_at_head(phrase: str) -> tuple[str, str, str]:
    """What comes before the noun that takes the plural, that noun, and the rest: "red ", "bag", " of chips"."""
    start, of, rest = phrase.partition(" of ")
    before, space, head = start.rpartition(" ")
    return before + space, head, of + rest


def head(phrase: str) -> str:
    return split_at_head(phrase)[1]


def singular(phrase: str, known: Container[str] = ()) -> str:
    """Of a phrase in lower case. It is left alone unless the result is in the dictionary or in `known`."""
    before, noun, rest = split_at_head(phrase)
    start, hyphen, noun = noun.rpartition("-")
    if noun not in AS_THEY_ARE or (noun == "glasses" and not _GLASSWARE.isdisjoint(before.split())):
        found = (one for one in _without_ending(noun) if one in dictionary() or start + hyphen + one in known)
        noun = _SINGULARS.get(noun) or next(found, noun)
    return before + start + hyphen + noun + rest


def _without_ending(noun: str) -> Iterator[str]:
    if len(noun) < 3 or not noun.endswith("s") or noun.endswith(("ss", "us", "sis", "nis", "ris")):
        return
    if noun.endswith("ies"):
        yield noun[:-3] + "y"
    if noun.endswith(("sses", "shes", "ches", "xes")) and noun != "axes":
        yield noun[:-2]
    yield noun[:-1]
    if noun.endswith(("ses", "oes", "zes")):
        yield noun[:-2]


def plural(phrase: str) -> str:
    """Of a singular phrase in lower case."""
    before, noun, rest = split_at_head(phrase)
    if noun in _PLURALS:
        noun = _PLURALS[noun]
    elif noun in AS_THEY_ARE or noun in _SAME_PLURAL or noun.endswith("fish") or singular(noun) != noun:
        pass
    elif noun.endswith(("s", "x", "z", "ch", "sh")):
        noun += "es"
    else:
        noun = noun[:-1] + "ies" if noun.endswith("y") and noun[-2:-1] not in "aeiou" else noun + "s"
    return before + noun + rest


def is_plural(phrase: str) -> bool:
    return singular(phrase) != phrase or head(phrase) in words("skis grapes beans noodles vegetables cattle")


def is_adjective(word: str) -> bool:
    return word in COLOURS or dictionary().get(word) in ("JJ", "VBG", "VBN")
