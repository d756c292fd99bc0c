"""Gathers the bank of ordinary regions, from which tuning takes its negatives."""

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from bind.checkpoint.bank import pack_bank
from bind.model.network import Network
from bind.model.search import SearchSettings
from bind.training.data.corpus import Corpus
from bind.tuning.captions.proposals import propose

PHOTOS, REGIONS, PATCHES = 400, 7, 1  # and of each photo; tuning's bar for a familiar word expects about 3,000 rows
SAME = 0.9  # the cosine above which a region adds nothing to its photo's others


@torch.no_grad()
def gather_bank(network: Network, corpus: Corpus, settings: SearchSettings) -> dict[str, Tensor]:
    vocabulary = network.alignment.words(corpus.text[0, : corpus.words.listed or None])
    regions, backdrops = [], []
    for index in tqdm(torch.randperm(len(corpus.images))[:PHOTOS].tolist(), "Gathering ordinary regions", delay=2):
        with corpus.features.hardware.autocast():
            embedding = network.embed(corpus.features.read([corpus.images[index]]))
        found = propose(network, embedding, vocabulary.rows(slice(0)), vocabulary, settings)
        unit = F.normalize(found.pooled - found.backdrop, dim=-1)
        fresh = ~(unit @ unit.T > SAME).tril(-1).any(1)
        patches = found.spots[torch.randint(len(found.spots), (PATCHES,))]
        regions.append(torch.cat([found.pooled[fresh][:REGIONS], patches]))
        backdrops.append(found.backdrop)
    return pack_bank(regions, backdrops)
