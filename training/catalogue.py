"""Public data sets by name: downloaded on first use, and checked by SHA-256."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

import pooch

from zoo.errors import InputError

log = logging.getLogger(__name__)


class Download(NamedTuple):
    path: str  # below the data folder
    sha256: str
    url: str


MULTI30K_URL = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
)
MULTI30K_PARTS = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
MULTI30K_SHA256 = {
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.fr.gz": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.fr.gz": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
}
MULTI30K = {f"multi30k-{pair}": pair.split("-") for pair in ("en-de", "de-en", "en-fr", "fr-en")}
DATES = "dates"  # is generated, not downloaded
DATA_SETS = (DATES, *MULTI30K)


def fetch_data_set(name: str) -> dict[str, list[Path]]:
    """The source and target file of each of train, valid and test."""

    def download(file: str) -> Download:
        return Download(f"multi30k/{file}", MULTI30K_SHA256[file], f"{MULTI30K_URL}/{file}")

    return {
        part: [fetch(download(f"{stem}.{language}.gz")) for language in MULTI30K[name]]
        for part, stem in MULTI30K_PARTS.items()
    }


def fetch(file: Download) -> Path:
    folder = Path(os.environ.get("ZOO_DATA") or pooch.os_cache("attention-zoo")).expanduser()
    path = folder / file.path
    if path.exists():  # Left to pooch, a file that differs would be replaced.
        if pooch.file_hash(str(path)) != file.sha256:
            raise InputError(f"{path} is not the published file. Move it away to download that.")
        return path
    log.info(f"Downloading {file.url}")
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(file.url, file.sha256, path.name, path.parent, progressbar=True)
    except ValueError as error:
        raise InputError(
            f"{file.url} arrived with the wrong SHA-256 checksum, and was not kept. Try again."
        ) from error
    except OSError as error:
        raise InputError(
            f"could not download {file.url} ({type(error).__name__}). Check the network, or save "
            f"it as {path} yourself; ZOO_DATA names another data folder."
        ) from error
    return path
