"""The detectors that people would pick instead, called through `transformers` as its documentation does."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from PIL import Image

OWL = "google/owlvit-base-patch32"
Peer = Callable[[Path, list[str]], Any]


def _peer(processor: Any, model: Any) -> Peer:
    model.eval()

    @torch.no_grad()
    def detect(path: Path, words: list[str]) -> Any:
        image = Image.open(path).convert("RGB")
        outputs = model(**processor(images=image, text=[words], return_tensors="pt"))
        return processor.image_processor.post_process_object_detection(outputs, 0.99, [image.size[::-1]])

    return detect


def owl_vit() -> Peer:
    return _peer(hf.AutoProcessor.from_pretrained(OWL), hf.OwlViTForObjectDetection.from_pretrained(OWL))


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
