import functools
import zipfile

import pytest
from known import photo

from bind.files import ASSETS


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    with zipfile.ZipFile(ASSETS / "toys.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="session")
def scene(detector):
    return detector.encode(photo("toys"))


@pytest.fixture(scope="session")
def encoded(detector):
    """Samples -> their scenes, each encoded once for all tests."""
    encode = functools.cache(detector.encode)
    return lambda samples: {sample: encode(sample.path) for sample in samples}
