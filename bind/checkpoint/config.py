"""`config.json`: what a checkpoint is made of, and where it came from."""

from typing import Any, Literal

import pydantic

from bind.model.search import SearchSettings
from bind.towers.description import DEFAULT_TOWERS, Grids, Towers

FORMAT_VERSION = 3
Part = Literal["int8", "bank", "edges", "look"]


class Config(pydantic.BaseModel, frozen=True, extra="forbid"):
    format_version: int = FORMAT_VERSION
    towers: Towers = DEFAULT_TOWERS
    width: int = 256
    layers: int = 6
    search: SearchSettings = SearchSettings()
    parts: tuple[Part, ...] = ()  # the files beside the weights, each PART.safetensors
    ancestors: tuple[str, ...] = ()  # the fingerprints of all earlier weights whose tunings fit these, newest first
    training: dict[str, Any] = {}  # the config of the run that made the weights

    @property
    def grids(self) -> Grids:
        return self.towers.grids

    @classmethod
    def migrated(cls, stored: dict[str, Any]) -> "Config":
        """From any released format. Formats 1 and 2 named no towers, and at most one ancestor."""
        if stored["format_version"] >= 3:
            return cls.model_validate(stored)
        fields: dict[str, Any] = stored | {"format_version": FORMAT_VERSION}
        towers, parent = DEFAULT_TOWERS.at(Grids(*fields.pop("grids"))), fields.pop("parent", None)
        return cls.model_validate(fields | {"towers": towers, "ancestors": [parent] if parent else []})
