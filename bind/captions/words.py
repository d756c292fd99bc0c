"""A few photos' captions -> the words to teach, spelled the same way in all of them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bind.captions.phrases import noun_phrases, parts_of_speech, plural
from bind.queries import bare, split_phrases

LONGEST = 6  # words a phrase
COMMON = 3  # photos in which a phrase must occur to keep its adjectives
READ = 2000  # characters of a photo's captions


def words_of(captions: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each photo's captions -> its phrases. "A brown zorb" and "two zorbs" give "zorb" if the others say that."""
    texts = ["\n".join(own)[:READ] for own in captions]
    phrases = [[phrase for caption in text.split("\n") for phrase in _phrases(caption)] for text in texts]
    singular = {plural(phrase): phrase for phrase in _counts(phrases) if plural(phrase) != phrase}
    phrases = [[" ".join(singular.get(word, word) for word in phrase.split()) for phrase in own] for own in phrases]
    counts = _counts(phrases)

    def usual(phrase: str) -> str:
        """Its longest part that is common, or failing that the most common one."""
        return max(_parts(phrase), key=lambda part: min(counts[part], COMMON))

    return [list(dict.fromkeys(map(usual, own))) for own in phrases]


def _phrases(caption: str) -> list[str]:
    """A list of short names is taken as it stands, in any language. Sentences go through the tagger."""
    names = [bare(name.strip(".!。 ")) for name in split_phrases(caption)]
    if not all(map(_is_name, names)):
        names = noun_phrases(caption.lower() if caption.isupper() or caption.istitle() else caption)
    return [name for name in names if any(map(str.isalpha, name)) and len(name.split()) <= LONGEST]


def _is_name(text: str) -> bool:
    parts = [part for _, part in parts_of_speech(text)]
    return len(parts) <= 3 and not {"IN", "DT", "CC", "TO", "VBZ", "VBD", "VBG", "POS"} & set(parts[1:])


def _parts(phrase: str) -> Iterator[str]:
    """Longest first. A part ends as the phrase does, or is its first word: the tagger takes "Rex naps" for one noun."""
    words = phrase.split()
    yield from (" ".join(words[start:]) for start in range(len(words)))
    if len(words) > 1 and words[-1].endswith("s") and parts_of_speech(words[0])[0][1].startswith("NN"):
        yield words[0]


def _counts(phrases: list[list[str]]) -> Counter[str]:
    return Counter(part for own in phrases for part in {part for phrase in own for part in _parts(phrase)})
