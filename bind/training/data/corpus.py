"""A run's photos, labels and words, ready to be drawn in batches."""

import functools
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from bind.data.captions.phrases import plural
from bind.errors import InputError
from bind.model.alignment import Alignment
from bind.towers.description import Grids, Towers
from bind.towers.encoders import TextEncoder
from bind.training.config import TrainingConfig
from bind.training.data.cache import FeatureCache, embed_once, feature_bytes
from bind.training.data.collection import Collection
from bind.training.data.images import TrainingImage, check_readable
from bind.training.data.labels import Labels, Words, true_labels
from bind.training.pseudo_labels.colours import COLOURS, coloured
from bind.training.pseudo_labels.crops import with_crops
from bind.training.pseudo_labels.teacher import PREDICTION_BYTES, Teacher

PLURAL_FROM, PLURAL_SHARE = 20, 0.15  # a word in so many photos is shown as its plural so often
CROPPED_REPEATS = 4  # in the first stage, since crops are dear and few
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Corpus:
    images: list[TrainingImage]
    labels: list[Labels]
    words: Words
    text: Tensor  # (2, V, meaning): each word's embedding, and its plural's
    frequency: Tensor  # (V,) photos in which the word has a box
    features: FeatureCache
    coloured: dict[int, Tensor]  # by a word's index: its embedding with each colour before it (colours, meaning)

    @property
    def is_class(self) -> Tensor:
        """(V,) True for the words that people labelled."""
        classes = frozenset[str]().union(*{photo.checked for photo in self.images})
        return torch.tensor([word in classes for word in self.words.all])

    def spellings(self) -> Tensor:
        """The words' embeddings (V, meaning), a random few in the plural."""
        plurals = torch.rand(self.text.shape[1], 1, device=self.text.device) < PLURAL_SHARE
        return torch.where(plurals, self.text[1], self.text[0])

    def batches(self, size: int, seed: int, *, boxed: bool) -> Iterator[list[int]]:
        """Endless epochs of indices. A batch shares its grids, and a photo with a rare class comes up more often."""
        usable = [bool(labels.weight.any() or (labels.captions and not boxed)) for labels in self.labels]
        if not any(usable):
            raise InputError("No training photo has a box, so there is nothing to train the detector on.")
        rarity = (0.03 * len(self.images) / self.frequency.clamp_min(1)).sqrt().clamp(1, 3)
        boost = [max(rarity[labels.boxed_words(at_least=1)].tolist(), default=1) for labels in self.labels]
        repeats = torch.tensor([photo.weight for photo in self.images]) * torch.tensor(boost) * torch.tensor(usable)
        if not boxed:
            repeats *= torch.tensor([CROPPED_REPEATS if labels.crops else 1 for labels in self.labels])
        for epoch in count():
            random = torch.Generator().manual_seed(seed * 100_003 + epoch)
            drawn = torch.repeat_interleave((repeats + torch.rand(len(repeats), generator=random)).long())
            by_grids: dict[Grids, list[int]] = defaultdict(list)
            for index in drawn[torch.randperm(len(drawn), generator=random)].tolist():
                by_grids[self.images[index].grids].append(index)
            batches = [alike[i : i + size] for alike in by_grids.values() for i in range(0, len(alike), size)]
            yield from (batches[i] for i in torch.randperm(len(batches), generator=random))


def within_budget(collection: Collection, towers: Towers, gigabytes: float) -> list[TrainingImage]:
    """The training photos whose cache fits beside the validation photos', boxed ones first."""
    left = gigabytes * 1e9 - sum(feature_bytes(towers, photo.grids) for photo in collection.validation)
    kept = []
    for photo in sorted(collection.training, key=lambda photo: not photo.boxes):
        if (size := feature_bytes(towers, photo.grids) + photo.pseudo_labelled * PREDICTION_BYTES) <= left:
            kept.append(photo)
            left -= size
    if not kept:
        raise InputError(f"No training photo fits in a cache of {gigabytes} GB. Raise cache_gigabytes.")
    if len(kept) < len(collection.training):
        log.warning("%d of %d photos fit in a cache of %g GB.", len(kept), len(collection.training), gigabytes)
    return kept


def prepare(
    collection: Collection,
    config: TrainingConfig,
    alignment: Alignment,
    features: FeatureCache,
    inherited: Sequence[str] = (),
) -> Corpus:
    """Fills the cache, centres `alignment` on the data unless it is trained already, and labels the photos."""
    photos, hardware = within_budget(collection, features.towers, config.cache_gigabytes), features.hardware
    words = Words.gather(collection, config.words, inherited)
    if unknown := [word for word in config.coloured if word not in words.index]:
        raise InputError(f"`coloured` has words that are neither classes nor in `words`: {', '.join(unknown)}.")
    check_readable([photo for photo in photos + collection.validation if not features.holds(photo)])
    features.fill(photos + collection.validation)

    encoder = functools.cache(lambda: TextEncoder(features.towers.text, features.load))

    def embed(phrases: list[str]) -> Tensor:
        return embed_once(features.words, phrases, encoder).to(hardware.device)

    text = embed(words.all)
    if not config.start:
        if features.towers.meaning:
            some = photos[:: max(1, len(photos) // 100)]
            means = [F.normalize(features.read([photo]).siglip.float(), dim=-1).mean((0, 1, 2)) for photo in some]
            alignment.patch_mean.copy_(torch.stack(means).mean(0))
        # With few words their mean would be most of each; the empty phrase then stands in for what all text shares.
        listed = text[: words.listed]
        alignment.word_mean.copy_(torch.cat([listed, embed([""]).expand(max(0, 20 - len(listed)), -1)]).mean(0))

    labels = [true_labels(photo, words) for photo in photos]
    if rows := [index for index, photo in enumerate(photos) if photo.pseudo_labelled]:
        withheld = {words.index[word] for word in collection.withheld if word in words.index}
        extended = Teacher(config.cache, features, words).extend(
            [photos[i] for i in rows], [labels[i] for i in rows], alignment.eval(), text, withheld
        )
        for index, pseudo_labels in zip(rows, extended, strict=True):
            labels[index] = pseudo_labels

    boxed = torch.cat([of_photo.boxed_words() for of_photo in labels])
    frequency = boxed.bincount(minlength=len(words.all)).float()
    spelled = [plural(word) if n >= PLURAL_FROM else word for word, n in zip(words.all, frequency, strict=True)]
    nouns = {words.index[word]: embed([f"{colour} {word}" for colour in COLOURS]) for word in config.coloured}
    if nouns:
        pairs = zip(tqdm(photos, "Reading colours"), labels, strict=True)
        labels = [coloured(of_photo, photo, torch.tensor(list(nouns))) for photo, of_photo in pairs]
    if config.alignment.cropped and features.towers.meaning:
        labels = with_crops(photos, labels, config.alignment.cropped, frequency, features)
    return Corpus(photos, labels, words, torch.stack([text, embed(spelled)]), frequency, features, nouns)
