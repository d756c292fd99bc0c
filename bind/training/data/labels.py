"""What a photo teaches: boxes with words, words known to be absent, and captions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bind.errors import InputError
from bind.training.data.collection import Collection
from bind.training.data.images import TrainingImage

NAMELESS = -1
MIN_CAPTIONED = 4  # photos whose captions must hold a phrase for it to join the vocabulary


class Crops(NamedTuple):
    xyxy: Tensor  # (k, 4)
    embeddings: Tensor  # (k, meaning)


@dataclass(frozen=True, eq=False, slots=True)
class Labels:
    xyxy: Tensor  # (n, 4)
    word: Tensor  # (n,) an index into the run's words, or NAMELESS
    weight: Tensor  # (n,) 1 for a true box, less for the teacher's, 0 for one that is neither right nor wrong
    absent_bits: NDArray[np.uint8]
    captions: list[list[int]]
    colours: Tensor | None = None  # (n, colours) each box's verdicts, as `colours.py` gives them
    crops: Crops | None = None

    def boxed_words(self, at_least: float = 1e-9) -> Tensor:
        """Those that have a box of this weight, each once."""
        return self.word[(self.weight >= at_least) & (self.word != NAMELESS)].unique()

    def absent(self, words: int) -> Tensor:
        """(words,) True where the word is known not to be in the photo."""
        return torch.from_numpy(np.unpackbits(self.absent_bits, count=words)).bool()


@dataclass(frozen=True, eq=False)
class Words:
    """A run's words. The first `listed` are the checkpoint's vocabulary, and the rest come from captions."""

    all: list[str]
    listed: int
    index: dict[str, int]

    @classmethod
    def gather(cls, collection: Collection, word_list: Path | None, inherited: Sequence[str] = ()) -> "Words":
        try:
            lines = word_list.read_text(encoding="utf-8-sig").lower().splitlines() if word_list else []
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"Cannot read the word list {word_list} as UTF-8 text: {error}.") from None
        photos = collection.training
        classes = {box.label for p in photos for box in p.boxes if box.label}.union(*{p.checked for p in photos})
        scored = [*collection.truth.names] if collection.truth else []
        listed = list(dict.fromkeys([*filter(None, map(str.strip, lines)), *inherited, *sorted(classes), *scored]))
        said = [{phrase for caption in photo.captions for phrase in caption} for photo in photos]
        counts = Counter(phrase for phrases in said for phrase in phrases)
        names = {name for photo in photos if all(len(c) == 1 for c in photo.captions) for (name,) in photo.captions}
        every = list(dict.fromkeys(listed + sorted(names | {p for p, n in counts.items() if n >= MIN_CAPTIONED})))
        if not every:
            raise InputError("The training data holds no class names and no captions.")
        return cls(every, len(listed), {word: i for i, word in enumerate(every)})


def true_labels(photo: TrainingImage, words: Words) -> Labels:
    absent = np.zeros(len(words.all), dtype=bool)
    absent[[words.index[word] for word in photo.checked - {box.label for box in photo.boxes}]] = True
    captions = [[words.index[phrase] for phrase in caption if phrase in words.index] for caption in photo.captions]
    return Labels(
        torch.tensor([box.xyxy for box in photo.boxes]).reshape(-1, 4),
        torch.tensor([words.index[box.label] if box.label else NAMELESS for box in photo.boxes], dtype=torch.long),
        torch.tensor([float(not box.crowd) for box in photo.boxes]),
        np.packbits(absent),
        [caption for caption in captions if caption],
    )
