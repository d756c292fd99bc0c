"""The detectors that people would pick instead, called as their libraries' documentation does."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from PIL import Image

OWL = "google/owlvit-base-patch32"
Peer = Callable[[Path, list[str]], Any]


def _peer(processor: Any, model: Any, dtype: torch.dtype = torch.float32) -> Peer:
    model.eval().to(dtype)

    @torch.no_grad()
    def detect(path: Path, words: list[str]) -> Any:
        image = Image.open(path).convert("RGB")
        outputs = model(**processor(images=image, text=[words], return_tensors="pt").to(dtype))
        return processor.image_processor.post_process_object_detection(outputs, 0.99, [image.size[::-1]])

    return detect


def owl_vit(dtype: torch.dtype = torch.float32) -> Peer:
    return _peer(hf.AutoProcessor.from_pretrained(OWL), hf.OwlViTForObjectDetection.from_pretrained(OWL), dtype)


def owl_v2() -> Peer:
    """B/16 at 960 pixels, with random weights: for time only."""
    config = hf.Owlv2Config(vision_config={"image_size": 960, "patch_size": 16})
    processor = hf.Owlv2Processor(hf.Owlv2ImageProcessor(), hf.AutoTokenizer.from_pretrained(OWL))
    return _peer(processor, hf.Owlv2ForObjectDetection(config))


def grounding_dino() -> Peer:
    """Swin-T with BERT, the config's defaults, with random weights: for time only."""
    tokenizer = hf.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    processor = hf.GroundingDinoProcessor(hf.GroundingDinoImageProcessor(), tokenizer)
    return _peer(processor, hf.GroundingDinoForObjectDetection(hf.GroundingDinoConfig()))


def yoloe(size: str, words: list[str]) -> Peer:
    """YOLOE-11 without its masks, with random weights and the words embedded already. It needs `ultralytics`."""
    os.environ["YOLO_OFFLINE"] = "true"  # or it reports each use to its makers
    threads = torch.get_num_threads()
    from ultralytics import YOLOE

    model = YOLOE(f"yoloe-11{size}.yaml")
    model.set_classes(words, torch.nn.functional.normalize(torch.randn(1, len(words), 512), dim=-1))

    def detect(path: Path, _: list[str]) -> Any:
        found = model.predict(path, conf=0.99, device="cpu", verbose=False)
        torch.set_num_threads(threads)  # its first call changes them
        return found

    return detect
