"""Answers "What is here?": one name for each kind of thing in a scene."""

from collections.abc import Callable, Iterator, Sequence

import torch
import torch.nn.functional as F

from bind.inference.answer import Finding
from bind.inference.scene import Scene
from bind.model.boxes import inside, iou
from bind.model.prompts import Prompts

TRIED = 48  # words that are searched for in full
DOUBT = 0.35  # confidence that a rare word must have to spare, since the best of so many is often a fluke
EVERYDAY = 0.75  # the familiarity, of the first fifty words or so, from which a word needs none
SYNONYM = 0.62  # the cosine at which two words count as one
# Not offered when they lie on something that is.
PARTS = frozenset(
    "face head hair eye ear nose mouth beard hand arm leg foot finger tail paw wing beak horn sleeve collar pocket "  # noqa: SIM905
    "wheel tire screen handle knob button key logo letter number text label headlight taillight lampshade leaf branch "
    "roof drawer strap".split()
)
BACKDROPS = frozenset({"wall", "floor", "shadow", "sky", "light"})  # in nearly every photo, and nobody looks for them


def suggest(
    scene: Scene,
    words: Sequence[str],
    known: Prompts,
    explain: Callable[[Scene, list[str]], Iterator[Finding]],
    threshold: float,
) -> list[str]:
    """`known` holds the prompts of `words`, which are in order of familiarity."""
    promise = (
        torch.stack([known.similarity(scene.embeddings[w].patches[0]).amax(1) for w in scene.windows]).amax(0).cpu()
    )
    familiar = torch.linspace(1, 0, len(words)) ** 8  # of two names that fit, the everyday one wins
    tried = (promise + familiar).topk(min(TRIED, len(words))).indices.tolist()
    tried = [i for i in tried if words[i] not in BACKDROPS and " or " not in words[i]]  # "cup or mug" is no name
    found = [
        (
            float(finding.confidence[0] + DOUBT * familiar[i]),
            i,
            torch.from_numpy(finding.xyxy[finding.confidence >= threshold]),
        )
        for i, finding in zip(tried, explain(scene, [words[i] for i in tried]), strict=True)
        if (finding.confidence >= threshold + DOUBT * max(0, 1 - familiar[i].item() / EVERYDAY)).any()
    ]
    found.sort(key=lambda entry: (words[entry[1]] in PARTS, -entry[0]))
    meaning = F.normalize(known.query, dim=-1)
    chosen: list[int] = []
    claimed = torch.zeros(0, 4)
    for _, index, boxes in found:
        named = (iou(boxes[:, None], claimed) > 0.6).any(1).float().mean() >= 0.5
        part = words[index] in PARTS and (inside(boxes[0], claimed) > 0.7).any()
        if not (named or part or (meaning[chosen] @ meaning[index] > SYNONYM).any()):
            chosen.append(index)
            claimed = torch.cat([claimed, boxes])
    return [words[index] for index in chosen]
