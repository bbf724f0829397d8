"""Score a pretrained reader's or tagger's SavedModel beside Transformers, on the same inputs.

python benchmarks/spans.py answers xquad.en.json
python benchmarks/spans.py entities en_ewt-ud-test.iob2

Entities are found in the raw sentences, and count if their characters and type are right.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from race import HERE, python_of

import zoo
from savedmodels.metrics.labels import entities
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.registry import SCORING
from zoo.tasks.loading import load_as
from zoo_io.exports.entities import entities_in

MODELS = {
    "answers": "distilbert/distilbert-base-cased-distilled-squad",
    "entities": "dslim/bert-base-NER",
}


def peer(kind: str, inputs: list[Any]) -> dict[str, Any]:
    command = [python_of("transformers"), HERE / "contestants/spans_transformers.py"]
    done = subprocess.run(
        [*command, kind, MODELS[kind]], input=json.dumps(inputs).encode(), stdout=-1, check=True
    )
    return dict(json.loads(done.stdout))


def score_answers(model: Exported, path: Path) -> None:
    questions, contexts, rights = zip(*zoo.data.read_questions(path), strict=True)
    found = {"zoo": model.texts("answer", questions, contexts)}
    found |= peer("answers", list(zip(questions, contexts, strict=True)))
    references = [right.as_json() for right in rights]
    for name, said in found.items():
        scores = (SCORING["answer"].score(one, said, references) for one in ("f1", "exact_match"))
        print("{}: F1 {:.2f}, exact match {:.2f}".format(name, *scores))


def score_entities(model: Exported, path: Path) -> None:
    texts = re.findall(r"(?m)^# text = (.*)$", path.read_text(encoding="utf-8"))
    right = set()
    for row, (text, (words, tags)) in enumerate(
        zip(texts, zoo.data.read_tagged(path), strict=True)
    ):
        spans = [(0, 0)]
        for word in words.split():
            start = text.index(word, spans[-1][1])
            spans.append((start, start + len(word)))
        right |= {(row, spans[a + 1][0], spans[b + 1][1], kind) for kind, a, b in entities(tags)}
    ours = map(entities_in, texts, model.call("entities", texts))
    found = {"zoo": [[(one["start"], one["end"], one["type"]) for one in row] for row in ours]}
    types = {kind for *_, kind in right}  # The model also knows MISC, which the file does not mark.
    for name, rows in (found | peer("entities", texts)).items():
        said = {(row, *one) for row, own in enumerate(rows) for one in own if one[2] in types}
        print(f"{name}: F1 {200 * len(said & right) / (len(said) + len(right)):.2f}")


def main(kind: str, path: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        load_as(MODELS[kind]).export(folder)
        model = Exported(Path(folder))
    (score_answers if kind == "answers" else score_entities)(model, Path(path))


if __name__ == "__main__":
    main(*sys.argv[1:])
