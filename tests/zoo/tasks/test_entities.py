"""A tagger's entities in raw text, and the files of spans that it learns from."""

import json
import random

import numpy as np
import pytest
import tensorflow as tf

import zoo
from savedmodels.metrics.labels import entities
from zoo.tasks.entities import entity_spans
from zoo.text.offsets import locate_words

LABELS = ["O", *(f"{position}-{kind}" for position in "BIES" for kind in "XY")]
TEXT = "Zoë Li met (Acme)."
TAGGED = [("Zoë Li met ( Acme ) .", "B-PER I-PER O O B-ORG O O")]
SPANS = [(0, 6, "PER"), (12, 16, "org")]
STUDIO = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [kind]} for a, b, kind in SPANS]


def test_the_spans_are_those_that_are_scored():
    chance = random.Random(0)
    rows = [chance.choices(LABELS, k=chance.randrange(6)) for _ in range(300)]
    words = locate_words(tf.constant([" ".join("w" * len(row)) for row in rows]))
    chosen = np.float32(np.eye(len(LABELS))[[LABELS.index(tag) for row in rows for tag in row]])
    found = entity_spans(words, chosen, LABELS)
    for row, *own in zip(rows, *(found[k].numpy() for k in ("type", "start", "end")), strict=True):
        spans = {(t.decode(), a // 2, b // 2) for t, a, b in zip(*own, strict=True) if a >= 0}
        assert spans == entities(" ".join(row))


@pytest.mark.parametrize(
    "content",
    [
        {"text": TEXT, "label": SPANS},
        {
            "text": TEXT,
            "entities": [dict(start_offset=a, end_offset=b, label=t) for a, b, t in SPANS],
        },
        [{"Text": TEXT, "label": STUDIO}],
        [{"data": {"text": TEXT}, "annotations": [{"result": [{"value": one} for one in STUDIO]}]}],
        {"text": TEXT, "label": [(1, 5, "PER"), (12, 14, "ORG")]},
    ],
    ids=["doccano", "doccano's relations", "Label Studio", "its full export", "within words"],
)
def test_each_tools_spans_give_the_same_tags(content, tmp_path):
    (path := tmp_path / "a.json").write_text(
        json.dumps(content, indent=2 if content == [*content] else None)
    )
    assert zoo.data.read_spans(path) == TAGGED


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 6, "PER"), (4, 10, "ORG")], "overlaps"),
        ([(12, 99, "ORG")], "not on its words"),
        ([STUDIO[1] | {"start": 11}], "and not 'Acme'"),
        ("PER", "not a list"),
        ([(0, 3, None)], "no type"),
    ],
)
def test_a_faulty_span_is_refused_with_its_row(spans, message, tmp_path):
    rows = [{"text": TEXT, "label": one} for one in (SPANS, spans)]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(zoo.InputError, match=f"row 2: .*{message}"):
        zoo.data.read_spans(path)


def test_rows_may_differ_in_their_key_and_a_task_that_nobody_did_is_left_out(tmp_path):
    rows = [{"text": TEXT, key: SPANS} for key in ("label", "entities")]
    rows.append({"data": {"text": TEXT}, "annotations": []})
    (path := tmp_path / "a.json").write_text(json.dumps(rows))
    assert zoo.data.read_spans(path) == TAGGED * 2


@pytest.mark.slow
def test_an_export_finds_a_name_within_punctuation(tiny_checkpoint, tmp_path):
    from savedmodels.runtime.exported import Exported
    from savedmodels.tasks.registry import PREDICTION

    encoder = zoo.Encoder.from_pretrained(tiny_checkpoint("bert", "tagger")[0], dropout=0.0)
    model = zoo.Tagger(encoder)
    model.compile(tf.keras.optimizers.Adam(0.02))
    examples = [("the , old dog .", "O O B-PET I-PET O"), ("the , runs .", "O O O O")]
    model.fit(examples * 100, batch_size=2, verbose=0)
    texts = ["the,old  dog.", "", "the,runs."]
    (found,), nothing, none = wanted = model.entities(texts)
    assert (found["text"], found["start"], found["type"], nothing, none) == (
        "old  dog",
        4,
        "PET",
        [],
        [],
    )
    model.export(tmp_path)
    columns = PREDICTION["tag"].finding_entities().new_columns(Exported(tmp_path), [texts], None)
    assert columns["entities"][0] == [found | {"score": pytest.approx(found["score"], abs=1e-4)}]
    assert columns["entities"][1:] == wanted[1:]
