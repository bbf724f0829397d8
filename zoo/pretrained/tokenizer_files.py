"""From a Hugging Face folder's tokenizer files to a tokenizer that runs in the graph."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zoo.pretrained.tokenizer_classes import REMEDY, USUAL_CLASSES, read_frame, tokenizer_class
from zoo.text import Tokenizer
from zoo.text.bert import BertTokenizer
from zoo.text.byte_level import ByteLevelTokenizer
from zoo.text.marian import MarianTokenizer
from zoo.text.special import SpecialTokens
from zoo.text.unigram import UnigramTokenizer
from zoo_io.errors import InputError, at_key
from zoo_io.text.lines import read_lines

# Each role's key in tokenizer_config.json, and its usual spellings.
ROLES = {
    "pad": ("pad_token", "[PAD]", "<pad>"),
    "unknown": ("unk_token", "[UNK]", "<unk>"),
    "start": ("cls_token", "[CLS]", "<s>"),
    "end": ("sep_token", "[SEP]", "</s>"),
    "mask": ("mask_token", "[MASK]", "<mask>"),
}
# The steps before the subword model that each kind of tokenizer here takes.
STEPS: dict[str, set[str]] = {
    "WordPiece": {"BertNormalizer", "BertPreTokenizer"},
    "BPE": {"NFC", "ByteLevel"},
    "Marian": set(),
    "Unigram": {"Precompiled", "Replace", "Strip", "WhitespaceSplit", "Metaspace"},
}
# The steps that it always takes. A named class brings them; a generic one must list them.
NEEDED_STEPS = {**STEPS, "BPE": {"ByteLevel"}, "Unigram": {"Metaspace"}}
# The settings of the subword model that it has built in.
FIXED_SETTINGS: dict[str, dict[str, Any]] = {
    "WordPiece": {"continuing_subword_prefix": "##"},
    "BPE": {"continuing_subword_prefix": "", "end_of_word_suffix": "", "ignore_merges": False},
    "Unigram": {"byte_fallback": False},
    "Marian": {},
}


def read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is cut off or damaged. Delete it, and fetch it again.") from error


class TokenizerFiles:
    """`tokenizer.json`, or else `vocab.txt`, or else `vocab.json` with `merges.txt`.

    A tokenizer that would give other ids here than in Transformers is refused.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = read_json(folder / "special_tokens_map.json")
        self.config |= read_json(folder / "tokenizer_config.json")
        model_config = read_json(folder / "config.json")
        named = self.config.get("tokenizer_class") or model_config.get("tokenizer_class")
        usual = USUAL_CLASSES.get(model_config.get("model_type", "bert"), USUAL_CLASSES["bert"])
        with at_key(folder):
            self.tokenizer_class = tokenizer_class(named) if named else usual
        if self.config.get("auto_map"):
            raise self._unsupported("a tokenizer that comes with its own code")
        if self.config.get("separate_vocabs"):
            raise self._unsupported("a tokenizer with `separate_vocabs`")
        self.has_a_target_side = self.tokenizer_class.kind == "Marian"
        stored = read_json(folder / "tokenizer.json")
        whole = stored or self._from_older_files()
        self.model, self.added = whole["model"], whole["added_tokens"]
        self.steps = _steps(whole.get("normalizer")) | _steps(whole.get("pre_tokenizer"))
        self.kind = "BPE" if "merges" in self.model else "WordPiece"
        self.kind = "Unigram" if "unk_id" in self.model else self.kind
        self.kind = "Marian" if self.has_a_target_side else self.kind
        self.frame = read_frame(whole.get("post_processor"))
        if named and not stored and self.kind != self.tokenizer_class.kind:
            raise self._unsupported(f"a {named} without its tokenizer.json")
        self._check_pipeline()

    @property
    def second_segment(self) -> int:
        """The token type that the model gets from Transformers for a pair's second text."""
        given = self.tokenizer_class.gives_token_types
        if "model_input_names" in self.config:
            given = "token_type_ids" in self.config["model_input_names"]
        if not given:
            return 0
        return self.frame.second_segment if self.frame else int(self.kind == "WordPiece")

    def _check_pipeline(self) -> None:
        if self.model.get("type", self.kind) != self.kind:
            raise self._unsupported(f"a {self.model['type']} tokenizer")
        changed = [
            key
            for key, fixed in FIXED_SETTINGS[self.kind].items()
            if self.model.get(key) not in (None, fixed)
        ]
        if foreign := sorted(self.steps.keys() - STEPS[self.kind]) + changed:
            raise self._unsupported(f"a {self.kind} tokenizer with {', '.join(foreign)}")
        missing = sorted(NEEDED_STEPS[self.kind] - self.steps.keys())
        if missing and self.tokenizer_class.kind is None:
            raise self._unsupported(f"a {self.kind} tokenizer without {', '.join(missing)}")

    def _unsupported(self, what: str) -> InputError:
        return InputError(f"{self.folder}: {what} is not supported. {REMEDY}")

    def build(
        self, size: int, only_special_id: int | None = None, side: str = "source"
    ) -> SpecialTokens:
        """Return the tokenizer for a table of `size` rows. GPT-2 has one id for every role."""
        vocabulary = self.model["vocab"]
        if self.kind == "Unigram":
            vocabulary = {piece: number for number, (piece, _) in enumerate(vocabulary)}
        tokens = {token["content"]: token for token in self.added}
        ids = vocabulary | {content: token["id"] for content, token in tokens.items()}
        if max(ids.values()) >= size:
            raise InputError(
                f"{self.folder}: the tokenizer has more ids than the model's {size}. "
                "Put the tokenizer files that the model was trained with beside it."
            )
        only = [content for content, number in ids.items() if number == only_special_id]
        opens = self.tokenizer_class.opens
        known = ROLES if opens else ("pad", "unknown", "end")
        spelling = {role: only[0] if only else self._spelling(role, ids) for role in known}
        for content in spelling.values():
            default = {"content": content, "id": ids[content], "lstrip": content == "<mask>"}
            tokens.setdefault(content, default)
        roles = {"start": ids[spelling["pad"]], "mask": None}
        roles |= {role: ids[content] for role, content in spelling.items()}
        # An id without a piece of its own gets one that no word can spell.
        by_id = {number: piece for piece, number in vocabulary.items() if piece}
        pieces = [by_id.get(number, f" {number}") for number in range(max(by_id) + 1)]
        subwords = self._subwords(pieces, spelling["unknown"], side)
        separators = 1 if self.kind == "WordPiece" else 2
        if self.tokenizer_class.kind == self.kind:
            separators = self.tokenizer_class.separators
        elif self.tokenizer_class.kind is None and only_special_id is None:
            separators = self._framed_separators(spelling["start"], spelling["end"]) or separators
        return SpecialTokens(subwords, list(tokens.values()), roles, size, separators, opens)

    def _framed_separators(self, start: str, end: str) -> int | None:
        """Return how many end tokens tokenizer.json puts within a pair, if it frames pairs."""
        frame = self.frame
        if frame is None or frame.single != [start, "$A", end]:
            raise self._unsupported(
                f"a tokenizer that does not put {start} and {end} around a text"
            )
        if frame.pair == ["$A", "$B"]:
            return None
        for separators in (1, 2):
            if frame.pair == [start, "$A", *[end] * separators, "$B", end]:
                return separators
        raise self._unsupported(f"a tokenizer that frames a pair as {' '.join(frame.pair)}")

    def _subwords(self, pieces: list[str], unknown: str, side: str) -> Tokenizer:
        """As in Transformers, tokenizer_config.json overrules tokenizer.json."""
        config, model = self.config, self.model
        if self.kind == "Marian":
            return MarianTokenizer((self.folder / f"{side}.spm").read_bytes(), pieces, unknown)
        if self.kind == "Unigram":
            compiled = self.steps.get("Precompiled", {}).get("precompiled_charsmap") or ""
            character_map = base64.b64decode(compiled)
            return UnigramTokenizer.from_scores(model["vocab"], model["unk_id"], character_map)
        if self.kind == "BPE":
            merges = [
                merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]
            ]
            space = self.steps.get("ByteLevel", {}).get("add_prefix_space", False)
            space = config.get("add_prefix_space", space)
            return ByteLevelTokenizer.from_merges(pieces, merges, space, "NFC" in self.steps)
        stored = self.steps.get("BertNormalizer", {})
        lowercase = config.get("do_lower_case", stored.get("lowercase", True))
        accents = config.get("strip_accents", stored.get("strip_accents"))
        ideographs = config.get("tokenize_chinese_chars", stored.get("handle_chinese_chars", True))
        accents = lowercase if accents is None else accents
        return BertTokenizer(pieces, unknown, lowercase, accents, ideographs)

    def _spelling(self, role: str, ids: Mapping[str, int]) -> str:
        key, bert, roberta = ROLES[role]
        given = self.config.get(key)
        given = given["content"] if isinstance(given, dict) else given
        usual = (bert, roberta) if self.kind == "WordPiece" else (roberta, bert)
        for content in (given, *usual):
            if content in ids:
                return str(content)
        raise InputError(f"{self.folder}: the vocabulary has no {key}, such as {usual[0]}.")

    def _from_older_files(self) -> dict[str, Any]:
        folder = self.folder
        model: dict[str, Any]
        if self.has_a_target_side:
            for name in ("source.spm", "target.spm", "vocab.json"):
                if not (folder / name).exists():
                    raise InputError(f"{folder} has no {name}. Fetch the whole model again.")
            model = {"vocab": read_json(folder / "vocab.json")}
        elif (folder / "vocab.txt").exists():
            lines = read_lines(folder / "vocab.txt")
            model = {"vocab": {line: n for n, line in enumerate(lines)}}
        elif (folder / "vocab.json").exists():
            merges = [m for m in read_lines(folder / "merges.txt") if not m.startswith("#version")]
            model = {"vocab": read_json(folder / "vocab.json"), "merges": merges}
        else:
            raise InputError(
                f"{folder} has no tokenizer.json, vocab.txt or vocab.json. Save the model's "
                "tokenizer there with Transformers' `save_pretrained`."
            )
        listed = read_json(folder / "added_tokens.json").items()
        decoder = self.config.get("added_tokens_decoder", {}).items()
        added = [{"content": content, "id": number} for content, number in listed]
        return {"model": model, "added_tokens": added + [t | {"id": int(n)} for n, t in decoder]}


def _steps(step: Mapping[str, Any] | None) -> dict[str, Mapping[str, Any]]:
    """Return a normaliser's or pre-tokenizer's steps, by type."""
    if not step:
        return {}
    if step["type"] != "Sequence":
        return {step["type"]: step}
    inner = step.get("normalizers") or step.get("pretokenizers") or []
    return {kind: step for member in inner for kind, step in _steps(member).items()}
