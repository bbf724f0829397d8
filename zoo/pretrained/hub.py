"""Finding a Hugging Face model's files. Only JSON, vocabularies and safetensors are fetched."""

import contextlib
from pathlib import Path
from typing import Any

import huggingface_hub
import yaml
from huggingface_hub import errors
from huggingface_hub.utils import tqdm

from zoo_io.errors import InputError

CONFIG = ["config.json"]
WITHOUT_WEIGHTS = [
    *CONFIG,
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "source.spm",
    "target.spm",
    "generation_config.json",
]
SENTENCE_FILES = ["modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"]
EVERYTHING = [*WITHOUT_WEIGHTS, "model*.safetensors"]


def origin_of(source: str) -> str | None:
    """Resolve `NAME` or `NAME@REVISION` to `NAME@COMMIT`. Return None for a folder."""
    if Path(source).is_dir():
        return None
    # The cache names a snapshot's folder after its commit.
    return f"{source.partition('@')[0]}@{locate(source, CONFIG).name}"


class _PassingBar(tqdm):
    """Files that are in the cache already should leave no trace on the screen or in a log."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"disable": None, **kwargs, "leave": False})


def licence_of(source: str) -> str | None:
    """Return the licence that a model's card names, if there is a card that can be read."""
    with contextlib.suppress(InputError, OSError, ValueError, yaml.YAMLError):
        card = huggingface_hub.metadata_load(locate(source, ["README.md"]) / "README.md") or {}
        named = card.get("license_name") or card.get("license")
        return ", ".join(map(str, named)) if isinstance(named, list) else named and str(named)
    return None


def locate_subfolders(name: str, folders: list[str]) -> Path:
    """Fetch the config and the weights in each of these folders of a model."""
    files = ("config.json", "model.safetensors")
    return locate(name, [f"{folder}/{file}" for folder in folders for file in files], nested=True)


def locate(name: str, files: list[str], nested: bool = False) -> Path:
    """Return the folder `name`, or else the one in the cache that holds these files of that model.

    A model's name may end in `@REVISION`: a branch, a tag or a commit's hash.
    """
    if Path(name).is_dir():
        return Path(name)
    model, at, revision = name.partition("@")
    if at and not revision:
        raise InputError(f"{name}: put a branch, a tag or a commit's hash after the @.")
    try:
        return Path(
            huggingface_hub.snapshot_download(
                model,
                revision=revision or None,
                allow_patterns=files,
                ignore_patterns=None if nested else "*/*",
                tqdm_class=_PassingBar,
            )
        )
    except errors.HFValidationError as error:
        raise InputError(f"{name}: there is no such folder, and it is no model's name.") from error
    except errors.GatedRepoError as error:
        raise InputError(
            f"{name} is gated. Accept its terms on Hugging Face, and log in with `hf auth login`."
        ) from error
    except (errors.HTTPError, OSError) as error:
        raise InputError(_explain(name, error)) from error


def _explain(name: str, error: Exception) -> str:
    answers = [
        cause for cause in (error, error.__cause__) if isinstance(cause, errors.HfHubHTTPError)
    ]
    if answers and answers[0].response.status_code in (401, 403, 404):
        if "@" in name:
            return (
                f"{name}: there is no such folder, and Hugging Face offers no such model or "
                "revision. After the @ comes a branch, a tag or a commit's hash. A private model "
                "needs `hf auth login`."
            )
        return (
            f"{name}: there is no such folder, and Hugging Face offers no model of that name. "
            "Check the spelling, as in google-bert/bert-base-uncased. A private model needs "
            "`hf auth login`."
        )
    if isinstance(error, errors.LocalEntryNotFoundError):
        return (
            f"{name} is not in the cache, and Hugging Face cannot be reached. Check the network "
            "and HF_HUB_OFFLINE, or copy the model's folder here and give its path."
        )
    return (
        f"the download of {name} was cut off ({type(error).__name__}). "
        "Check the network and the free disk space, and run it again."
    )
