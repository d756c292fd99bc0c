"""The typed description of a training run, read from a TOML file."""

import tomllib
from pathlib import Path

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from bind.errors import InputError
from bind.model.search import Exponents
from bind.towers.description import DEFAULT_TOWERS, Grids, Towers


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")


class Source(Section):
    """One folder of photos: a COCO-format set, or photos with captions."""

    folder: Path
    grids: Grids = DEFAULT_TOWERS.grids  # if not given, the run's towers'
    photos: NonNegativeInt | None = None  # use only so many, those with the rarest classes first
    validation: NonNegativeInt = 0  # how many of them are kept out of training
    singles: NonNegativeInt | None = None  # how many of them are shown whole, if not all
    taught: NonNegativeInt = 0  # how many of them the teacher labels
    mirrored: bool = False  # they are shown mirrored
    collages: NonNegativeInt = 0  # of four photos each, first of those that `photos` leaves out
    collages_taught: bool = False
    zooms: NonNegativeInt = 0  # enlarged parts of photos, as the closer look sees them
    zooms_taught: NonNegativeInt = 0  # how many of them the teacher labels
    sheets: NonNegativeInt = 0  # mosaics of 9 to 36 things
    crowds: NonNegativeInt = 0  # pictures in which one class is pasted many times
    skip: list[str] = []  # patterns of file names to leave out, such as "traffic-*"
    nameless: bool = False  # the boxes are right, but their class name says nothing
    weight: PositiveFloat = 1.0  # how often a photo is drawn, against the other sources'


class Schedule(Section):
    steps: NonNegativeInt
    batch: PositiveInt = 8
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.05
    accumulated: PositiveInt = 1  # batches a step
    ema: float = Field(0, ge=0, le=1)  # the final weights are a moving average over this share of the steps


class CaptionSchedule(Schedule):
    batch: PositiveInt = 128
    layers: PositiveInt = 2  # DINOv2's last, which learn
    grid: PositiveInt = 12


class AlignmentSchedule(Schedule):
    restraint: NonNegativeFloat = 1.0  # the penalty that holds the adapter near zero
    captions: NonNegativeFloat = 0.3  # the weight of a pair matched from a caption, against a labelled box
    colours: NonNegativeFloat = 1.0  # the same for a box's colour
    cropped: NonNegativeInt = 0  # images whose boxes' crops SigLIP 2 embeds
    crops: NonNegativeFloat = 8.0  # the weight of a crop


class DetectorSchedule(Schedule):
    noised: NonNegativeInt = 24  # extra decoder inputs a photo, started near true boxes
    windowed: float = Field(0, ge=0, le=1)  # the share of batches that show only a window of each image's patches
    flooded: float = Field(0.25, ge=0, le=1)  # the share of present queries whose map spills over their surroundings


class TrainingConfig(Section):
    output: Path
    sources: list[Source] = Field(min_length=1)
    alignment: AlignmentSchedule
    detector: DetectorSchedule
    captions: CaptionSchedule | None = None
    edges: Schedule | None = None  # without it, the edge network of `start` is kept
    towers: Towers = DEFAULT_TOWERS
    start: str | None = None  # a checkpoint to go on from: a folder or a Hub id
    averaged: float = Field(0, ge=0, lt=1)  # the share of `start`'s detector in the final one
    averaged_alignment: float = Field(0, ge=0, lt=1)  # and of its alignment
    words: Path | None = None  # one word a line: the teacher's vocabulary, and the checkpoint's
    coloured: list[str] = []  # words whose boxes also teach colours
    withheld_splits: list[str] = []  # classes whose `split` is one of these give no box and no negative
    cache: Path = Path("cache")
    cache_gigabytes: PositiveFloat = 35
    seed: int = 0
    width: int = Field(256, gt=0, multiple_of=8)
    layers: PositiveInt = 6
    exponents: Exponents = Exponents()
    validate_every: PositiveInt = 1000  # steps

    @pydantic.model_validator(mode="after")
    def _sources_follow_the_towers(self) -> "TrainingConfig":
        for index, source in enumerate(self.sources):
            if "grids" not in source.model_fields_set:
                self.sources[index] = source.model_copy(update={"grids": self.towers.grids})
        return self

    @pydantic.model_validator(mode="after")
    def _captions_come_first(self) -> "TrainingConfig":
        if self.captions and (self.start or self.towers.meaning):
            raise ValueError("`captions` is the first stage of a model with one image tower, so it takes no `start`")
        return self

    @classmethod
    def read(cls, path: Path) -> "TrainingConfig":
        """Paths in the file are relative to the working directory."""
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except pydantic.ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise InputError(f"{path} is not a valid training config. {faults}.") from None
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}: {error}.") from None
