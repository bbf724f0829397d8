"""The lines of a model card that run an ONNX, LiteRT or CTranslate2 model by itself."""

from collections.abc import Mapping
from typing import Any

from zoo_io.exports.formats import FORMATS, format_of
from zoo_io.features import FeatureColumn

Description = Mapping[str, Any]  # an export's `zoo.json`

OUTPUTS = {
    "windows": "These lines cut a long text. Reading it in windows is left to `zoo predict`.",
    "vectors": "These lines cut a longer text, as `zoo predict` does.",
    "words": "These lines read one window. A longer sentence's windows, and finding entities in "
    "raw text, are left to `zoo predict`.",
    "spans": "`logits` scores each token as the answer's start and as its end. A longer context's "
    "windows, and the choice of the best span, are left to `zoo predict`.",
}


def portable_usage(description: Description) -> list[str]:
    """Return the paragraphs that show a call from Python."""
    is_json = description["tokenizer"]["file"].endswith(".json")
    tokenizing = "tokenizers" if is_json else "sentencepiece"
    packages = f"`{FORMATS[format_of(description)].package}` and `{tokenizing}`"
    if "writing" in description:
        lines = _translating(description)
        left = (
            "These lines give the model the whole text at once. Whatever else this model does is "
            "left to `zoo predict`: sentence splitting, keeping placeholders, or a cap on the "
            "output's length."
        )
    else:
        lines = _encoding(description)
        left = OUTPUTS[description["reading"]["kind"]]
    return [f"With only {packages}:", "\n".join(["```python", *lines, "```"]), left]


def _tokenizer(name: str, settings: Mapping[str, Any]) -> tuple[str, str]:
    """Return an import, and a line that opens the tokenizer's file."""
    if settings["file"].endswith(".json"):
        return "import tokenizers", f"{name} = tokenizers.Tokenizer.from_file({settings['file']!r})"
    opening = f"{name} = sentencepiece.SentencePieceProcessor({settings['file']!r})"
    return "import sentencepiece", opening


def _ids_of(settings: Mapping[str, Any], text: str) -> str:
    if settings["file"].endswith(".json"):
        return f"tokenizer.encode({text}, add_special_tokens=False).ids"
    return f"tokenizer.encode({text})"


def _encoding(description: Description) -> list[str]:
    name, settings = format_of(description), description["tokenizer"]
    imported, opening = _tokenizer("tokenizer", settings)
    inputs = ['"ids": np.int32([ids])', '"segments": np.int32([segments])']
    for column in map(FeatureColumn.parse, description["feature_columns"]):
        value = "np.float32([1])" if column.is_number else "np.int32([0])"
        inputs.append(f'"{column.graph_input}": {value}')
    lines = [opening, *_framing(description), f"inputs = {{{', '.join(inputs)}}}"]
    if any(column["categories"] is not None for column in description["feature_columns"]):
        lines.append("# A category is its place in zoo.json's `categories`, or -1 for any other.")
    file = FORMATS[name].model_file
    if name == "onnx":
        runtime = "import onnxruntime"
        lines += [
            f"session = onnxruntime.InferenceSession({file!r})",
            "names = [output.name for output in session.get_outputs()]",
            "outputs = dict(zip(names, session.run(names, inputs)))",
        ]
    else:
        runtime = "from ai_edge_litert.interpreter import Interpreter"
        lines += [
            f"model = Interpreter({file!r})",
            "outputs = model.get_signature_runner()(**inputs)",
        ]
    if description["reading"]["kind"] == "words":
        lines += [
            "firsts = np.cumsum([1] + [len(word) for word in words[:-1]])",
            'outputs = {"probabilities": outputs["probabilities"][0, firsts]}  # for each word',
        ]
    return ["import numpy as np", imported, runtime, "", *lines, "print(outputs)"]


def _framing(description: Description) -> list[str]:
    """Return the lines that make `ids` and `segments` of a made-up input."""
    settings, reading, limits = (description[key] for key in ("tokenizer", "reading", "limits"))
    start, end = settings["start_id"], settings["end_id"]
    room = (limits.get("window") or limits["max_length"]) - 2
    if reading["kind"] == "words":
        word = _ids_of(
            settings, f"{settings['word_prefix']!r} + word" if settings["word_prefix"] else "word"
        )
        return [
            f"words = [{word} for word in 'Your text'.split()]",
            f"words = [ids[:{room // 4}] or [{settings['unknown_id']}] for ids in words]",
            f"ids = [{start}, *sum(words, []), {end}]",
            "segments = [0] * len(ids)",
        ]

    def text(name: str) -> str:
        spelt = f"{reading['prompt']!r} + " if reading.get("prompt") else ""
        spelt += repr(f"Your {name.replace('_', ' ')}")
        return _ids_of(settings, f"({spelt}).lower()" if reading.get("lower_case") else spelt)

    first, *second = list(description["signature"]["inputs"])[: 1 + description["pairs"]]
    if not second:
        return [f"ids = [{start}, *{text(first)}[:{room}], {end}]", "segments = [0] * len(ids)"]
    between, half = f"{end}, " * (settings["separators"] - 1), (room - settings["separators"]) // 2
    return [
        f"first = [{start}, *{text(first)}[:{half}], {end}]",
        f"second = [{between}*{text(second[0])}[:{half}], {end}]",
        "ids, segments = first + second, [0] * len(first) + [1] * len(second)",
    ]


def _translating(description: Description) -> list[str]:
    source, writing = description["tokenizer"], description["writing"]
    target = description.get("target_tokenizer", source)
    name = "tokenizer" if target is source else "target_tokenizer"
    imports, openings = zip(_tokenizer("tokenizer", source), _tokenizer(name, target), strict=True)
    text = f"{writing['prefix']!r} + " * bool(writing["prefix"]) + "'Your text'"
    if source["file"].endswith(".json"):
        tokens = f"map(tokenizer.id_to_token, {_ids_of(source, text)})"
    else:
        tokens = f"tokenizer.encode({text}, out_type=str)"
    if target["file"].endswith(".json"):
        spelt = f"{name}.decode([{name}.token_to_id(token) for token in best])"
    elif target["only_cuts"]:
        spelt = "''.join(best).replace('\\u2581', ' ')"
    else:
        spelt = f"{name}.decode_pieces(best)"
    options = f"beam_size={description['search']['beam']}"
    longest = description["limits"]["max_length"] - 1
    options += f", max_decoding_length={longest}"
    if writing["no_repeat_ngram"]:
        options += f", no_repeat_ngram_size={writing['no_repeat_ngram']}"
    if writing["target_start"]:
        options += f", target_prefix=[{writing['target_start']!r}]"
    start = "".join(f"{token!r}, " for token in writing["source_start"])
    return [
        "import ctranslate2",
        *dict.fromkeys(imports),
        "",
        *dict.fromkeys(openings),
        f"tokens = [{start}*{tokens}][:{longest}] + [{writing['source_end']!r}]",
        f"(result,) = ctranslate2.Translator('.').translate_batch([tokens], {options})",
        "best = result.hypotheses[0]",
        f"outputs = {{'text': {spelt}.strip()}}",
        "print(outputs)",
    ]
