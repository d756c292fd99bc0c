"""All of a detector that a search uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from bind.inference.encoding import SceneEncoder
from bind.inference.phrases import Phrases
from bind.model.alignment import Alignment
from bind.model.edges import EdgeNetwork
from bind.model.network import ImageEmbedding
from bind.model.prompts import Prompts
from bind.model.search import SearchSettings, Trace, search

RIVALS = 20  # a crop's cosine with a word is measured against the mean of the vocabulary's best so many


@dataclass(frozen=True, eq=False)
class Model:
    encoder: SceneEncoder
    phrases: Phrases
    settings: SearchSettings
    vocabulary: Tensor  # (V, meaning) the known words' text embeddings, on the CPU
    rivals: Prompts  # and their prompts
    edges: EdgeNetwork | None

    @property
    def alignment(self) -> Alignment:
        return self.encoder.network.alignment

    def prompts(self, text: Tensor) -> Prompts:
        return self.alignment.words(text.to(self.encoder.hardware.device))

    def search(
        self, embedding: ImageEmbedding, prompts: Prompts, broad: Sequence[bool] = (), *, rescored: bool = False
    ) -> Iterator[Trace]:
        """If the boxes will be `rescored`, no anchor is too faint."""
        settings = replace(self.settings, least_promise=0) if rescored else self.settings
        return search(self.encoder.network, embedding, prompts, self.rivals, settings, broad)

    def lead(self, crops: Tensor, text: Tensor) -> Tensor:
        """How much better a word fits each crop (n, meaning) than the known words that fit it best, in hundredths."""
        best = (crops @ self.vocabulary.T).topk(min(RIVALS, len(self.vocabulary))).values
        return 100 * (crops @ text.cpu() - best.mean(1))
