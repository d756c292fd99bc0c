"""Phrases -> their text embeddings."""

import functools
import threading
from collections.abc import Callable

from torch import Tensor

from bind.checkpoint.weights import Vocabulary
from bind.text import normal_form
from bind.towers.encoders import TextEncoder
from bind.towers.hardware import Hardware

REMEMBERED = 20_000  # phrases, 3 KB each


class Phrases:
    """Text embeddings. The checkpoint's own words need no tower, so it is loaded for the first phrase that does."""

    def __init__(self, vocabulary: Vocabulary, hardware: Hardware, load: Callable[[], TextEncoder]) -> None:
        self._known = dict(zip(vocabulary.words, vocabulary.embeddings.to(hardware.device), strict=True))
        self._load = functools.cache(load)
        self._loading = threading.Lock()
        self._embed = functools.lru_cache(REMEMBERED)(lambda phrase: self.encoder()(phrase))

    def encoder(self) -> TextEncoder:
        with self._loading:
            return self._load()

    def __call__(self, phrase: str) -> Tensor:
        phrase = normal_form(phrase)
        return self._known[phrase] if phrase in self._known else self._embed(phrase)
