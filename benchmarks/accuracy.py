"""AP of BIND and of OWL-ViT B/32 on every `eval-` set in a folder, with precision-recall plots.

python -m benchmarks.accuracy data --plot docs/precision-recall.png
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from tqdm import tqdm

from benchmarks.remembered import load_detector, remembered
from bind import Detector
from bind.data.pictures import TILED_SIDE, Picture, load_picture, to_pixels
from bind.data.sample import LabelledSet
from bind.data.sets import read_labelled
from bind.evaluation.metrics import Result, Scores, as_results, at_threshold, score
from bind.evaluation.run import results_of
from bind.files import write_atomically
from bind.model.boxes import cxcywh_to_xyxy, nms
from bind.towers.hardware import Hardware
from bind.training.pseudo_labels import detr
from bind.training.pseudo_labels.owlvit import OwlViT, Prediction

PEER, FIRST, DETR = "OWL-ViT B/32", "BIND's first answer", "DETR ResNet-50"
FILES = {"BIND": "bind", FIRST: "first", PEER: "owl", DETR: "detr"}
NOT_WILD = ("eval-coco", "eval-lvis")
FORMATS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "int8": torch.int8}


def bind_results(detector: Detector, closer: bool | None, data: LabelledSet) -> dict[str, list[Result]]:
    """The settled answer, and the first on the way to it."""
    results: dict[str, list[Result]] = {"BIND": [], FIRST: []}
    for sample in tqdm(data.samples, "BIND", unit="photo"):
        if names := [category.name for category in data.judged(sample)]:
            answers = list(detector.answers(sample.picture(TILED_SIDE), names, closer=closer, shared=True))
            results["BIND"] += results_of(data, sample, answers[-1].findings)
            results[FIRST] += results_of(data, sample, answers[0].findings)
    return {"BIND": results["BIND"]} if closer is False else results


def owl_results(owl: OwlViT, data: LabelledSet) -> list[Result]:
    """With the prompt, any class for any box, and duplicates suppressed: the best of the six ways that were tried."""
    embeddings = {c.id: owl.embed(f"a photo of a {c.name}").cpu() for c in data.categories}

    def look(picture: Picture) -> dict[str, torch.Tensor]:
        return owl.look(picture)._asdict()

    results = []
    for sample in tqdm(data.samples, PEER, unit="photo"):
        if not (classes := [category.id for category in data.judged(sample)]):
            continue
        picture = load_picture(sample.path)
        prediction = Prediction(**remembered("owlvit", picture, look))
        best, where = prediction.logits(torch.stack([embeddings[c] for c in classes])).flatten().topk(300)
        xyxy, word = cxcywh_to_xyxy(prediction.boxes[where // len(classes)]).clamp(0, 1), where % len(classes)
        kept = nms(xyxy + 2 * word[:, None], 0.5)  # shifted apart, two classes' boxes never overlap
        pixels = to_pixels(xyxy[kept].numpy(), picture.size)
        results += as_results(sample, pixels, np.array(classes)[word[kept].numpy()], best[kept].sigmoid().numpy())
    return results


def detr_results(model: detr.Detr, data: LabelledSet) -> list[Result]:
    """Each of its 100 boxes under its best class, as its authors score it. It knows only COCO's."""
    ours = {category.name: category.id for category in data.categories}
    ids = {category: ours[name] for category, name in detr.classes().items() if name in ours}
    results = []
    for sample in tqdm(data.samples, DETR, unit="photo"):
        picture = load_picture(sample.path)
        found = detr.Boxes(**remembered("detr", picture, lambda shown: model.look(shown)._asdict()))
        xyxy, scores, categories = (part.numpy()[np.isin(found.category, list(ids))] for part in found)
        results += as_results(sample, to_pixels(xyxy, picture.size), np.array([ids[c] for c in categories]), scores)
    return results


def plot(scores: dict[str, dict[str, Scores]], path: Path) -> None:
    columns = min(4, len(scores))
    rows = -(-len(scores) // columns)
    figure = Figure(figsize=(3 * columns, 2.8 * rows), layout="constrained")
    for number, (name, by_model) in enumerate(scores.items(), 1):
        axes = figure.add_subplot(rows, columns, number, title=name, xlim=(0, 1), ylim=(0, 1.02))
        for model, scored in by_model.items():
            axes.plot(np.linspace(0, 1, 101), scored.precision, label=f"{model}: {scored.figures['AP50']}")
        axes.legend(fontsize=8)
    figure.supxlabel("recall at IoU 0.5 (the legend gives AP50)")
    figure.supylabel("precision, mean over classes")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["eval-*"], help="patterns of folder names")
    parser.add_argument("--checkpoint")
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"), help="where the COCO results go")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--format", choices=FORMATS, help="of BIND's towers, in place of this machine's choice")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--closer", action="store_const", const=True, help="look closer everywhere")
    parser.add_argument("--first", action="store_const", const=False, dest="closer", help="the first answer only")
    parser.add_argument("--photos", type=int, help="only the first so many of each set")
    parser.add_argument("--alone", action="store_true", help="without OWL-ViT")
    parser.add_argument("--detr", action="store_true", help="with DETR, on COCO's sets")
    args = parser.parse_args()

    detector = load_detector(args.checkpoint, FORMATS.get(args.format), args.fast)
    owl = None if args.alone else OwlViT(Hardware.choose())
    scores: dict[str, dict[str, Scores]] = {}
    folders = [folder for pattern in args.sets for folder in args.data.glob(pattern) if folder.name != "eval-masks"]
    for folder in sorted(folders, key=lambda path: (path.name in NOT_WILD, path.name)):
        data = read_labelled(folder, strict_boxes=False)
        data = data.only(data.samples[: args.photos])
        by_model = bind_results(detector, args.closer, data) | ({PEER: owl_results(owl, data)} if owl else {})
        if args.detr and folder.name.endswith("-coco"):
            by_model[DETR] = detr_results(detr.Detr(Hardware.choose()), data)
        for model, results in by_model.items():
            write_atomically(args.out / f"{folder.name}.{FILES[model]}.json", json.dumps(results).encode())
            scored = scores.setdefault(folder.name, {})[model] = score(data, results)
            seen = at_threshold(data, results, scored.verdicts, detector.threshold) if model in ("BIND", FIRST) else {}
            print(folder.name, model, json.dumps(scored.figures | seen), flush=True)
    if wild := [by_model for name, by_model in scores.items() if name not in NOT_WILD]:
        print(
            "wild AP50",
            {model: round(np.mean([s[model].figures["AP50"] for s in wild]).item(), 1) for model in wild[0]},
        )
    if args.plot:
        plot(scores, args.plot)


if __name__ == "__main__":
    main()
