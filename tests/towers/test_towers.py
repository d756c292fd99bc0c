import weakref

import pytest
import torch
import torch.nn.functional as F
from known import photo
from transformers import AutoModel, AutoProcessor, AutoTokenizer, OwlViTForObjectDetection

from bind.data.pictures import load_picture
from bind.towers.description import DEFAULT_TOWERS as TOWERS
from bind.towers.description import Grids
from bind.towers.encoders import PictureEncoder, TextEncoder, loader
from bind.towers.hardware import Hardware
from bind.towers.linear import Int8Linear, attend_in_bfloat16
from bind.training.pseudo_labels import owlvit

EXACT = Hardware.choose("cpu", torch.float32)
LOAD = loader(EXACT, {})
DINO, SIGLIP = TOWERS.look.hub_id, TOWERS.text.hub_id
GRIDS = Grids(12, 10)


@pytest.fixture(scope="module")
def picture():
    return load_picture(photo("coffee"))


@pytest.fixture(scope="module")
def features(picture):
    return PictureEncoder(TOWERS, LOAD)([picture], GRIDS)


@torch.no_grad()
def test_dino_equals_the_published_model(picture, features):
    model = AutoModel.from_pretrained(DINO)
    pixels = torch.from_numpy(picture.square(14 * GRIDS.dino)) / 255
    pixels = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    states = model(pixels.permute(2, 0, 1)[None], output_hidden_states=True).hidden_states
    expected = torch.cat([model.layernorm(states[layer])[:, 1:] for layer in (3, 6, 9, 12)], -1)
    torch.testing.assert_close(features.dino.flatten(1, 2), expected, atol=2e-3, rtol=1e-3)


@torch.no_grad()
def test_siglip_equals_the_published_model(picture, features):
    model = AutoModel.from_pretrained(SIGLIP)
    pixels = torch.from_numpy(picture.square(16 * GRIDS.siglip)).permute(2, 0, 1)[None] / 127.5 - 1
    tokens = model.vision_model(pixels, interpolate_pos_encoding=True).last_hidden_state
    expected = F.normalize(model.vision_model.head(tokens[0, :, None]), dim=-1)
    torch.testing.assert_close(features.siglip.flatten(0, 2), expected, atol=1e-4, rtol=0)
    whole = F.normalize(model.vision_model.head(tokens), dim=-1)
    torch.testing.assert_close(PictureEncoder(TOWERS, LOAD).embed([picture], GRIDS.siglip), whole, atol=1e-4, rtol=0)

    ids = AutoTokenizer.from_pretrained(SIGLIP)("红色 teacup", padding="max_length", max_length=64, return_tensors="pt")
    expected = F.normalize(model.text_model(ids["input_ids"]).pooler_output, dim=-1)[0]
    torch.testing.assert_close(TextEncoder(TOWERS.text, LOAD)("红色 teacup"), expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_teacher_equals_the_published_model(picture):
    inputs = AutoProcessor.from_pretrained(owlvit.MODEL.hub_id)(
        text=[["cup"]], images=picture.image, return_tensors="pt"
    )
    expected = OwlViTForObjectDetection.from_pretrained(owlvit.MODEL.hub_id)(**inputs).logits[0].sigmoid()
    owl = owlvit.OwlViT(EXACT)
    torch.testing.assert_close(owl.look(picture).logits(owl.embed("cup")[None]).sigmoid(), expected, atol=0.01, rtol=0)


def test_this_machines_number_format_stays_near_float32(detector, picture):
    grids = detector.config.grids
    for ours, exact in zip(
        detector.encoder([picture], grids), PictureEncoder(TOWERS, LOAD)([picture], grids), strict=True
    ):
        assert F.cosine_similarity(ours.float().cpu(), exact, -1).mean() > 0.97


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_the_bfloat16_cpus_layers_and_attention_compute_the_same(picture, features, monkeypatch):
    monkeypatch.setattr(Hardware, "_bfloat16_cpu", True)  # in float32, which every CPU can run
    for ours, exact in zip(PictureEncoder(TOWERS, LOAD)([picture], GRIDS), features, strict=True):
        torch.testing.assert_close(ours, exact, atol=5e-3, rtol=1e-3)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("loudness", [0.1, 3, 14, 200])
def test_attention_by_sigmoid_is_a_softmax_however_large_the_logits(loudness):
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 2, 300, 64)
    expected = F.scaled_dot_product_attention(loudness * query, key + 5, value).transpose(1, 2)
    torch.testing.assert_close(attend_in_bfloat16(loudness * query, key + 5, value), expected, atol=0.01, rtol=0)


def test_a_tower_lets_go_of_its_models_file():
    made = []

    def parts(model):
        made.append(weakref.ref(ours := LOAD(model)))
        return ours

    towers = PictureEncoder(TOWERS, parts), TextEncoder(TOWERS.text, parts)
    assert towers
    assert [reference() for reference in made] == [None] * 3


def test_a_batch_gives_what_each_picture_gives_alone(detector, picture):
    pictures = [picture, load_picture(photo("cat"))]
    together = detector.encoder(pictures, GRIDS)
    for ours, alone in zip(together, detector.encoder(pictures[1:], GRIDS), strict=True):
        assert F.cosine_similarity(ours[1].float(), alone[0].float(), -1).mean() > 0.99


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 is used on x86 only")
def test_int8_survives_loud_channels_and_loud_tokens():
    torch.manual_seed(0)
    weight, bias, x = torch.randn(96, 128), torch.randn(96), torch.randn(1, 50, 128)
    x[..., 3] = 300 + 40 * x[..., 3]
    usual = x[0].mean(0), x[0].std(0)
    x[0, 7] *= 500
    exact = F.linear(x, weight, bias)
    error = (Int8Linear(weight, bias, *usual)(x.clone()) - exact).norm(dim=-1)
    assert (error / F.linear(x - usual[0], weight).norm(dim=-1)).max() < 0.03


@pytest.mark.parametrize(
    ("able", "precision"),
    [({"avx2": True, "avx512_bf16": True}, torch.bfloat16), ({"avx2": True}, torch.int8), ({}, torch.float32)],
)
def test_a_cpu_gets_only_a_format_that_it_has_instructions_for(monkeypatch, able, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: able)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert Hardware.choose("cpu").precision == precision
