"""A few photos' captions -> the words to teach, spelled the same way in all of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bind.data.captions.phrases import noun_phrases, parts_of_speech, plural
from bind.text import bare, normal_form, split_phrases

LONGEST = 6  # words a phrase
READ = 2000  # characters of a photo's captions
_NO_PLURALS = frozenset({"glasses", "shorts", "arms", "goods", "chips"})
_BREAKS = re.compile(r"\s[-–—/|]+\s|:\s|[()]")
_DECORATION = re.compile('[!?"“”#*。！？\u2190-\u2bff\ufe0f\u200d\U0001f000-\U0001faff]')


def words_of(captions: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each photo's captions -> its phrases. "A brown zorb" and "two zorbs" give "zorb" if the others say that."""
    texts = [_plain("\n".join(of_photo)[:READ]) for of_photo in captions]
    phrases = [[phrase for caption in text.split("\n") for phrase in words_in(caption)] for text in texts]
    phrases = _compounded(phrases, texts)
    singular = {plural(word): word for word in _counts(phrases) if " " not in word and plural(word) != word}
    singular = {many: one for many, one in singular.items() if many not in _NO_PLURALS}
    phrases = [
        [re.sub(r"\S+$", lambda last: singular.get(last[0], last[0]), each) for each in said] for said in phrases
    ]
    counts, labels = _counts(phrases), {normal_form(label) for text in texts for label in split_phrases(text)}

    def standing(part: str) -> int:
        """Two photos make a name common. "A brown zorb" takes three, unless it is given as a bare label."""
        describes = counts[part] == 2 and part not in labels and " " in part and parts_of_speech(part)[0][1] == "JJ"
        return min(counts[part], 2) * 2 - describes

    return [list(dict.fromkeys(max(_parts(phrase), key=standing) for phrase in said)) for said in phrases]


def _plain(caption: str) -> str:
    return _BREAKS.sub(", ", _DECORATION.sub(" ", caption))


def words_in(caption: str) -> list[str]:
    """A list of short names is taken as it stands, in any language. Sentences go through the tagger."""
    caption = _plain(caption)
    names = [bare(name.strip(". ")) for name in split_phrases(caption)]
    if not all(map(_is_name, names)):
        names = noun_phrases(caption.lower() if caption.isupper() or caption.istitle() else caption)
    return [name for name in names if any(map(str.isalpha, name)) and len(name.split()) <= LONGEST]


def _is_name(text: str) -> bool:
    parts = [part for _, part in parts_of_speech(text)]
    sentence = {"IN", "DT", "CC", "TO", "VBZ", "VBG", "POS"} & set(parts[1:])
    return len(parts) <= 3 and not sentence and not text.startswith(("no ", "without "))


def _compounded(phrases: list[list[str]], texts: list[str]) -> list[list[str]]:
    """The tagger reads "ball bearing" as it reads "dog sleeping". It is a name if the two nearly always go together."""
    longer = [
        {phrase: found[0] for phrase in said if (found := re.search(rf"\b{re.escape(phrase)} \w+ing\b", text))}
        for said, text in zip(phrases, texts, strict=True)
    ]
    counts, joined = _counts(phrases), Counter(name for names in longer for name in names.values())
    return [
        [names[p] if p in names and joined[names[p]] >= max(2, 0.8 * counts[p]) else p for p in said]
        for said, names in zip(phrases, longer, strict=True)
    ]


def _parts(phrase: str) -> Iterator[str]:
    """Longest first. A part ends as the phrase does, or is its first word: the tagger takes "Rex naps" for one noun."""
    words = phrase.split()
    yield from (" ".join(words[start:]) for start in range(len(words)))
    if len(words) > 1 and parts_of_speech(words[0])[0][1].startswith("NN"):
        yield words[0]


def _counts(phrases: list[list[str]]) -> Counter[str]:
    return Counter(part for said in phrases for part in {part for phrase in said for part in _parts(phrase)})
