import functools
import json
import shutil

import pytest
import torch
from known import BOXES, overlap, photo
from PIL import Image

from bind import Detector, InputError
from bind.data.pictures import load_picture
from bind.model.edges import EdgeNetwork
from bind.towers.description import DEFAULT_TOWERS as TOWERS
from bind.towers.description import Grids
from bind.towers.encoders import PictureEncoder, loader
from bind.towers.hardware import Hardware
from bind.training import loop
from bind.training.config import TrainingConfig
from bind.training.data.cache import FeatureCache, feature_bytes
from bind.training.data.collection import collect
from bind.training.data.corpus import prepare, within_budget
from bind.training.data.labels import Words, true_labels
from bind.training.run import Network, train
from bind.training.stages.alignment import AlignmentStage, crop_loss, labelled_pairs
from bind.training.stages.detector import DetectorStage

GRIDS = Grids(16, 10)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def captions_folder(tmp_path):
    folder = tmp_path / "captions"
    folder.mkdir()
    for name in ("rocket", "coffee"):
        shutil.copy(photo(name), folder)
    rows = 'file_name,text\r\nrocket.jpg,rocket\r\n\r\ncoffee.jpg,"A red cup, with a spoon."\r\n'
    (folder / "metadata.csv").write_bytes(rows.encode("utf-8-sig"))
    return folder


@pytest.fixture
def configure(coco_folder, captions_folder, cache, tmp_path):
    def configure(steps=6, output="run", boxed=None, detector=None, **fields):
        return TrainingConfig(
            output=tmp_path / output,
            sources=[
                {"folder": coco_folder, "grids": GRIDS} | (boxed or {}),
                {"folder": captions_folder, "grids": GRIDS},
            ],
            alignment={"steps": steps // 2, "batch": 3, "learning_rate": 3e-3},
            detector={"steps": steps, "batch": 3, "learning_rate": 4e-3} | (detector or {}),
            **{"cache": cache, "width": 64, "layers": 2} | fields,
        )

    return configure


def features(folder):
    hardware = Hardware.choose("cpu")
    return FeatureCache(folder, TOWERS, hardware, {})


def rewrite(folder, change):
    data = json.loads((folder / "annotations.json").read_text())
    change(data)
    (folder / "annotations.json").write_text(json.dumps(data))


def test_a_tiny_network_fits_a_few_photos(configure):
    config = configure(steps=160)
    train(config)
    detector = Detector.from_pretrained(config.output / "checkpoint")
    assert TrainingConfig.model_validate(detector.config.training) == config
    for name, boxes in BOXES.items():
        for finding in detector.explain(photo(name), list(boxes), closer=False):
            truth = boxes[finding.name]
            assert (overlap(truth, finding.xyxy[: len(truth)]).max(1) > 0.6).all(), finding.name


def test_a_resumed_run_equals_an_unbroken_one(configure, monkeypatch):
    configure = functools.partial(configure, detector={"accumulated": 2, "ema": 0.5, "windowed": 1})
    monkeypatch.setattr("bind.training.stages.detector.WINDOW", (10, 12))
    unbroken = train(configure(output="unbroken", boxed={"validation": 1}))
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    save, steps = loop._save, []

    def save_and_die(path, stage, optimizer, step):
        save(path, stage, optimizer, step)
        steps.append(step)
        if step == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_save", save_and_die)
    config = configure(boxed={"validation": 1})
    for _ in ("alignment", "detector"):
        with pytest.raises(KeyboardInterrupt):
            train(config)
    resumed = train(config)
    assert steps == [1, 2, 3, 1, 2, 3, 4, 5, 6]
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict(), atol=0, rtol=0)
    last = json.loads((config.output / "log.jsonl").read_text().splitlines()[-1])
    assert {"giou", "AP50"} <= last.keys()
    with pytest.raises(InputError, match="another config"):
        train(configure(seed=1))


def test_a_run_goes_on_from_a_checkpoint_and_keeps_its_words(configure, tmp_path):
    (tmp_path / "words.txt").write_text("giraffe\n")
    first = train(configure(output="first", words=tmp_path / "words.txt"))
    start = str(tmp_path / "first/checkpoint")
    idle = train(configure(steps=0, output="idle", start=start))
    torch.testing.assert_close(
        dict(idle.network.named_parameters()), dict(first.network.named_parameters()), atol=2e-3, rtol=0
    )
    second = train(
        configure(output="second", start=start, boxed={"mirrored": True, "collages": 2}, coloured=["helmet"])
    )
    assert "giraffe" in second.vocabulary.words
    assert (first.config.ancestors, idle.config.ancestors) == ((), (first.fingerprint(),))
    third = train(configure(steps=0, output="third", start=str(tmp_path / "second/checkpoint")))
    assert third.config.ancestors == (second.fingerprint(), first.fingerprint())
    for statistic in ("whitening", "ordinary", "example_fit"):  # four photos are too few to measure them again
        kept, before = (getattr(run.network.alignment, statistic) for run in (second, first))
        torch.testing.assert_close(kept, before, atol=1e-6, rtol=1e-3)
    assert not torch.allclose(second.network.neck.project.weight, first.network.neck.project.weight, atol=2e-4)
    assert json.loads((tmp_path / "second/log.jsonl").read_text().splitlines()[0])["colours"] > 0
    with pytest.raises(InputError, match="set width = 64 and layers = 2"):
        train(configure(output="wider", start=start, width=128))
    with pytest.raises(InputError, match="`coloured` has words .*: teapot"):
        train(configure(output="unknown", coloured=["teapot"]))


def test_the_detector_and_the_alignment_are_each_averaged_with_their_start(configure, tmp_path):
    first, start = train(configure(steps=0, output="first")), str(tmp_path / "first/checkpoint")
    runs = first, *(train(configure(steps=2, start=start, averaged=s, averaged_alignment=2 * s)) for s in (0, 0.25))
    for name, share in (("neck.project.bias", 0.25), ("alignment.bias", 0.5)):
        before, trained, averaged = (run.network.get_parameter(name) for run in runs)
        assert not torch.allclose(trained, before)
        torch.testing.assert_close(averaged, (1 - share) * trained + share * before)


def test_the_final_weights_are_the_average_of_the_steps(configure, monkeypatch):
    seen, average = [], loop._average

    def record(stage, step):
        seen.append(stage.network.neck.project.bias.detach().clone())
        average(stage, step)

    monkeypatch.setattr(loop, "_average", record)
    trained = train(configure(detector={"steps": 3, "batch": 2, "ema": 1})).network.neck.project.bias
    assert not torch.allclose(seen[0], seen[2])
    torch.testing.assert_close(trained, torch.stack(seen).mean(0))


def test_a_run_that_moves_the_alignment_far_takes_no_earlier_tunings(configure, tmp_path):
    train(configure(steps=0, output="first"))
    config = configure(steps=0, start=str(tmp_path / "first/checkpoint"))
    wild = config.alignment.model_copy(update={"steps": 20, "learning_rate": 0.3, "restraint": 0})
    assert train(config.model_copy(update={"alignment": wild})).config.ancestors == ()


def test_a_corrected_box_is_trained_on_and_an_unchanged_run_is_not_repeated(configure, coco_folder):
    config = configure(steps=2)
    first = train(config).fingerprint()
    log = (config.output / "log.jsonl").read_text()
    assert (train(config).fingerprint(), (config.output / "log.jsonl").read_text()) == (first, log)
    rewrite(coco_folder, lambda data: data["annotations"][0].update(bbox=[10, 10, 200, 200]))
    assert train(config).fingerprint() != first
    assert len((config.output / "log.jsonl").read_text().splitlines()) == 2 * len(log.splitlines())


def test_other_towers_are_a_config_and_get_their_own_features(configure):
    """One image tower, read at other layers, with the cache that the default towers have filled."""
    train(configure(steps=0, output="usual"))
    look = TOWERS.look.model_dump() | {"taps": [3, 5]}
    config = configure(steps=2, towers={"look": look, "text": TOWERS.text.model_dump()})
    assert set(train(config).parts) == {"int8", "bank"}
    detector = Detector.from_pretrained(config.output / "checkpoint")
    assert (detector.config.towers.meaning, detector.network.neck.project.in_features) == (None, 2 * 384)
    assert detector.detect(photo("cat"), "eye", threshold=0).xyxy.shape[1] == 4
    with pytest.raises(InputError, match="has the width 384, and the config says 768"):
        train(configure(output="wrong", towers={"look": look | {"width": 768}, "text": TOWERS.text.model_dump()}))


def test_captions_tune_the_last_layers_of_one_tower_and_the_checkpoint_sees_through_them(configure):
    towers = {"look": TOWERS.look.model_dump() | {"taps": [3, 5]}, "text": TOWERS.text.model_dump()}
    config = configure(steps=2, towers=towers, captions={"steps": 60, "grid": 6, "learning_rate": 3e-3})
    trained = train(config)
    log = map(json.loads, (config.output / "log.jsonl").read_text().splitlines())
    assert [row["captions"] for row in log if row["stage"] == "captions"][-1] < 0.05  # chance is 0.69
    assert {name.split(".")[2] for name in trained.parts["look"]} == {"4", "5"}
    detector, picture = Detector.from_pretrained(config.output / "checkpoint"), load_picture(photo("cat"))
    published = PictureEncoder(config.towers, loader(detector.hardware, trained.parts["int8"]))
    ours, theirs = (encoder([picture], GRIDS).dino.chunk(2, -1) for encoder in (detector.encoder, published))
    assert list(map(torch.equal, ours, theirs)) == [True, False]
    with pytest.raises(ValueError, match="one image tower"):
        configure(captions={"steps": 1})


def test_the_edge_network_is_trained_saved_and_kept_by_the_next_run(configure, tmp_path):
    trained = train(configure(steps=0, edges={"steps": 2, "batch": 2})).parts["edges"]
    assert not torch.equal(trained["prior"], EdgeNetwork().prior.half())
    kept = train(configure(steps=0, output="next", start=str(tmp_path / "run/checkpoint"))).parts["edges"]
    torch.testing.assert_close(kept, trained)


def test_collages_of_captioned_photos_that_all_have_boxes_too(configure, captions_folder):
    (captions_folder / "metadata.csv").write_text('file_name,text\ncoffee.jpg,"rex, red ball"\n')
    config = configure()
    config.sources[1] = config.sources[1].model_copy(update={"collages": 1})
    assert collect(config).training[-1].captions == [("rex", "red ball")] * 4


def test_crops_teach_the_alignment_to_rank_words_as_they_do(configure):
    config = configure()
    config = config.model_copy(update={"alignment": config.alignment.model_copy(update={"cropped": 2})})
    alignment = Network(config.width, config.layers, TOWERS.widths).alignment
    corpus = prepare(collect(config), config, alignment, features(config.cache))
    cropped = [labels.crops for labels in corpus.labels if labels.crops]
    assert len(cropped) == 2
    assert all(crops.embeddings.shape == (len(crops.xyxy), 768) for crops in cropped)
    words = corpus.text[0] - alignment.word_mean
    agreeing = 7 * cropped[0].embeddings @ words.T - 3
    assert crop_loss(agreeing, cropped[0].embeddings, words) == pytest.approx(0, abs=1e-4)
    assert crop_loss(-agreeing, cropped[0].embeddings, words) > 1
    rows = [index for index, labels in enumerate(corpus.labels) if labels.crops]
    with corpus.features.hardware.autocast():
        losses = AlignmentStage(alignment, corpus, config.alignment)(rows)
    losses["crops"].backward()
    assert alignment.adapter[-1].weight.grad.any()


def test_the_second_stage_leaves_the_alignment_alone(configure):
    config, network, hardware = configure(), Network(64, 2, TOWERS.widths), Hardware.choose("cpu")
    corpus = prepare(collect(config), config, network.alignment, features(config.cache))
    with hardware.autocast():
        sum(DetectorStage(network, corpus, config.detector)([0, 1]).values()).backward()
    assert all(parameter.grad is None for parameter in network.alignment.parameters())
    assert network.decoder.box_head[-1].weight.grad.any()


def test_the_teacher_adds_words_but_never_overrules_people(configure, tmp_path):
    (tmp_path / "words.txt").write_text("saucer\nwoman\ncat\ngiraffe\ncup\n")
    config = configure(boxed={"taught": 3}, words=tmp_path / "words.txt")
    corpus = prepare(collect(config), config, Network(64, 2, TOWERS.widths).alignment, features(config.cache))
    coffee = next(
        item
        for p, item in zip(corpus.images, corpus.labels, strict=True)
        if p.pieces[0].sample.path.name == "coffee.jpg"
    )
    index = corpus.words.index
    assert coffee.weight[coffee.word == index["cup"]].tolist() == [1]
    saucer = coffee.xyxy[(coffee.word == index["saucer"]) & (coffee.weight > 0)]
    assert overlap(saucer * torch.tensor([600, 400] * 2), (75, 80, 480, 390)).max() > 0.6
    assert coffee.absent(len(index))[index["giraffe"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["images"][1].update(file_name="gone.jpg"), "the photo gone.jpg is missing"),
        (lambda d: d["annotations"][0].update(bbox=[5, 5, -3, 10]), r"box \[5.0, 5.0, -3.0, 10.0\] in astronaut.jpg"),
        (lambda d: d["annotations"][0].update(bbox=[900, 5, 3, 10]), "in astronaut.jpg is empty or lies outside"),
        (lambda d: d["annotations"][0].update(category_id=99), "in astronaut.jpg has the class id 99"),
        (lambda d: d["annotations"][0].update(image_id=99), "photo id 99"),
        (lambda d: d["annotations"][0].update(bbox=[1, 2]), "annotations.0.bbox"),
    ],
)
def test_bad_labels_are_named_before_any_work(configure, coco_folder, tmp_path, change, message):
    rewrite(coco_folder, change)
    with pytest.raises(InputError, match=message):
        train(configure(cache=tmp_path / "untouched"))
    assert not (tmp_path / "untouched").exists()


def test_an_unreadable_or_resized_photo_is_named_before_any_work(configure, coco_folder, tmp_path):
    (coco_folder / "images/cat.jpg").write_text("not a photo")
    Image.new("RGB", (40, 60)).save(coco_folder / "images/coffee.jpg")
    with pytest.raises(InputError) as error:
        train(configure(cache=tmp_path / "untouched"))
    assert "cat.jpg: it is not a JPEG" in str(error.value)
    assert "coffee.jpg is 40 x 60 when upright, but its labels were made for 600 x 400" in str(error.value)
    assert not (tmp_path / "untouched").exists()


def test_a_photo_in_two_sources_is_one_photo(configure):
    photos = {p.pieces[0].sample.path.name: p for p in collect(configure()).training}
    assert len(photos) == 4
    assert (len(photos["coffee.jpg"].boxes), photos["coffee.jpg"].captions) == (2, [("red cup", "spoon")])


def test_validation_photos_reach_training_through_no_source(configure):
    collection = collect(configure(boxed={"validation": 2}))
    assert len(collection.training) == 2
    assert not {p.key for p in collection.training} & {p.key for p in collection.validation}


def test_validation_photos_are_in_no_view(configure):
    collection = collect(configure(boxed={"validation": 2, "mirrored": True, "collages": 3}))
    assert sorted(len(p.pieces) for p in collection.training) == [1, 1, 4, 4, 4]
    shown = {piece.sample.path.name for p in collection.training for piece in p.pieces}
    assert not shown & {p.pieces[0].sample.path.name for p in collection.validation}


def test_a_withheld_class_is_neither_a_positive_nor_a_negative(configure, coco_folder):
    rewrite(coco_folder, lambda d: [c.update(split="novel") for c in d["categories"] if c["name"] == "cup"])
    for item in collect(configure(withheld_splits=["novel"])).training:
        assert "cup" not in item.checked | {box.label for box in item.boxes}


def test_the_budget_keeps_boxed_photos_first_and_is_kept_on_disk(configure, tmp_path):
    collection = collect(configure())
    kept = within_budget(collection, TOWERS, 3.5 * feature_bytes(TOWERS, GRIDS) / 1e9)
    assert [bool(p.boxes) for p in kept] == [True] * 3
    features(tmp_path / "small").fill(kept)
    assert sum(path.stat().st_size for path in (tmp_path / "small").rglob("*.safetensors")) <= 3 * feature_bytes(
        TOWERS, GRIDS
    )


def test_a_whole_is_a_negative_for_its_part_but_a_region_on_the_part_is_not(configure):
    collection = collect(configure())
    words = Words.gather(collection, None)
    labels = true_labels(next(p for p in collection.training if p.pieces[0].sample.path.name == "cat.jpg"), words)
    regions = torch.stack([labels.xyxy[0], torch.tensor([0.0, 0, 1, 1]), torch.tensor([0.35, 0.35, 0.4, 0.4])])
    positive, negative = labelled_pairs(regions, labels, len(words.all))
    assert positive[:, words.index["eye"]].tolist() == [1, 0, 0]
    assert negative[:, words.index["eye"]].tolist() == [False, True, False]
    assert not negative[:, words.index["rocket"]].any()  # nobody said whether there is one


def test_a_mistyped_config_names_the_key(tmp_path):
    (tmp_path / "run.toml").write_text('output = "x"\nsteeps = 3\n')
    with pytest.raises(InputError, match="steeps"):
        TrainingConfig.read(tmp_path / "run.toml")
