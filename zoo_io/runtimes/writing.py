"""A translator or summariser in CTranslate2, from text to text."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from zoo_io.errors import InputError
from zoo_io.exports.by_length import BATCH_SIZE
from zoo_io.exports.kernels import SMALL, usable_cores
from zoo_io.exports.search_settings import JOINED_ON, MAX_BEAM, Searching
from zoo_io.exports.signatures import Arrays, LoadedSignature, TensorForm
from zoo_io.runtimes.placeholders import KeptText
from zoo_io.runtimes.reader import TEXTS, TOKENIZED, on_texts, stacked, stored_forms
from zoo_io.runtimes.sentences import Outputs, joined_outputs, split_sentences
from zoo_io.runtimes.tokenizing import ASCII_SPACES, FileTokenizer, open_tokenizer

WHOLE, REAL = TensorForm("int32", ()), TensorForm("float32", ())
SEARCHING = {"beam": WHOLE, "length_penalty": REAL, "max_length": WHOLE, "n_best": WHOLE}
LISTS = {"text": TensorForm("string", (None, None)), "score": TensorForm("float32", (None, None))}


class Writer:
    """Its search ends as the zoo's does, and its hypotheses are ranked by the zoo's score."""

    def __init__(
        self, path: Path, tokenizer: FileTokenizer, description: Mapping[str, Any]
    ) -> None:
        self._description, self._writing = description, description["writing"]
        self._source, self._target = tokenizer, tokenizer
        if own := description.get("target_tokenizer"):
            self._target = open_tokenizer(path, own)
        self._max_length = description["limits"]["max_length"]
        batches = usable_cores() if description["parameters"] <= SMALL else 1
        self.translator = ctranslate2.Translator(
            str(path), inter_threads=batches, intra_threads=usable_cores() // batches
        )

    def signatures(self) -> dict[str, LoadedSignature]:
        offered: dict[str, tuple[Any, ...]] = {
            "serving_default": (self._serve, *stored_forms(self._description["signature"])),
            "tokenize": (self._tokenize, {"text": TEXTS}, TOKENIZED),
            "generate": (self._generate, {"text": TEXTS, **SEARCHING}, LISTS),
        }
        return {
            name: LoadedSignature(on_texts(function, ["text"]), inputs, outputs)
            for name, (function, inputs, outputs) in offered.items()
        }

    def _serve(self, texts: list[str]) -> Arrays:
        search = self._description["search"]
        found = self._generate(texts, **search, max_length=self._max_length, n_best=1)
        return {name: array.reshape(-1) for name, array in found.items()}

    def _tokenize(self, texts: list[str]) -> Arrays:
        lengths = np.array(list(map(len, self._sources(texts, cut=False))), np.int32)
        longest = (max(map(len, self._sources(self._sentences(text), cut=False))) for text in texts)
        cut = (
            [length > self._max_length for length in longest]
            if any(lengths > self._max_length)
            else [False] * len(texts)
        )
        return {"length": np.minimum(lengths, self._max_length), "cut": np.array(cut, bool)}

    def _generate(
        self, texts: list[str], beam: Any, length_penalty: Any, max_length: Any, n_best: Any
    ) -> Arrays:
        if min(beam, n_best, max_length) < 1 or max(beam, n_best) > MAX_BEAM:
            raise InputError(
                f"beam and n_best must be from 1 to {MAX_BEAM}, and max_length at least 1."
            )
        n_best = int(n_best)
        search = Searching.parse(
            {"beam": max(int(beam), n_best), "length_penalty": float(length_penalty)}
        )
        sentences = list(map(self._sentences, texts))
        written = iter(self._write([*itertools.chain(*sentences)], search, int(max_length)))
        found = [joined_outputs([next(written)[:n_best] for _ in own], n_best) for own in sentences]
        found = [own + [("", -math.inf)] * (n_best - len(own)) for own in found]
        return {
            "text": stacked([[text.encode() for text, _ in own] for own in found], b"", object),
            "score": stacked([[score for _, score in own] for own in found], 0, np.float32),
        }

    def _sentences(self, text: str) -> list[str]:
        return split_sentences(text) if self._description["split_sentences"] else [text]

    def _write(self, sentences: list[str], search: Searching, max_length: int) -> list[Outputs]:
        """Return each sentence's outputs, with the placeholders that it has."""
        if (keeping := self._writing["placeholders"]) is None:
            return self._search(sentences, search, max_length)

        def spells(mark: str) -> bool:
            own = self._source.settings
            special = {own.unknown_id, own.pad_id, own.start_id, own.end_id}
            return keeping["spells"] and not special.intersection(*self._source.encode([mark]))

        kept = [KeptText(sentence, keeping["known"], spells) for sentence in sentences]
        found = self._search([text.to_read for text in kept], search, max_length)
        return [
            [(text.restored(line), score) for line, score in outputs]
            for text, outputs in zip(kept, found, strict=True)
        ]

    def _sources(self, texts: Sequence[str], cut: bool = True) -> list[list[str]]:
        first, last = self._writing["source_start"], self._writing["source_end"]
        room = self._max_length - len(first) - 1 if cut else None
        tokens = self._source.tokens([self._writing["prefix"] + text for text in texts])
        return [[*first, *own[:room], last] for own in tokens]

    def _search(self, texts: Sequence[str], search: Searching, max_length: int) -> list[Outputs]:
        """A blank text gets an empty output, with the score 0."""
        rows = [row for row, text in enumerate(texts) if text.strip()]
        sources = self._sources([texts[row] for row in rows])
        limits = [min(self._cap(len(source)), max_length) for source in sources]
        found = self._hypotheses(sources, search, max(limits)) if rows else []
        outputs: list[Outputs] = [[("", 0.0)] for _ in texts]
        for row, source, limit, own in zip(rows, sources, limits, found, strict=True):
            if any(len(tokens) >= limit for tokens, _ in own):  # It had a longer source's room.
                (own,) = self._hypotheses([source], search, limit)
            outputs[row] = [(self._spelt(tokens), score) for tokens, score in own]
        return outputs

    def _cap(self, source: int) -> int:
        """Return the most tokens of this source's output, with the end token."""
        if not (cap := self._description["length_cap"]):
            return int(self._max_length)
        scaled = math.ceil(cap["ratio"] * source)
        return int(min(max(scaled, min(scaled + cap["extra"], cap["longest"])), self._max_length))

    def _hypotheses(
        self, sources: list[list[str]], search: Searching, limit: int
    ) -> list[list[tuple[list[str], float]]]:
        if limit == 1:
            return [[([], 0.0)] for _ in sources]
        writing = self._writing
        results = self.translator.translate_batch(
            sources,
            [writing["target_start"]] * len(sources) if writing["target_start"] else None,
            max_batch_size=BATCH_SIZE,
            beam_size=search.beam,
            num_hypotheses=search.beam,
            length_penalty=0,  # Then it goes on until its best hypothesis has ended too.
            no_repeat_ngram_size=writing["no_repeat_ngram"],
            suppress_sequences=[[token] for token in writing["never_written"]] or None,
            max_input_length=0,
            max_decoding_length=limit - 1,
            min_decoding_length=min(max(writing["min_length"] - 1, 0), limit - 1),
            return_scores=True,
        )

        def ranked(result: Any) -> list[tuple[list[str], float]]:
            scored = [
                (tokens, total / ((6 + len(tokens)) / 6) ** search.length_penalty)
                for tokens, total in zip(result.hypotheses, result.scores, strict=True)
            ]
            return sorted(scored, key=lambda hypothesis: -hypothesis[1])

        return list(map(ranked, results))

    def _spelt(self, tokens: Sequence[str]) -> str:
        text = self._target.text_of(
            [token for token in tokens if token not in self._writing["silent"]]
        )
        text = re.sub(r"[\n\r\x00]", " ", text).strip(ASCII_SPACES)
        if self._writing["tidies_spaces"]:
            return re.sub(JOINED_ON, r"\1", text.replace(" ' ", "'"))
        return text
