"""Record what Transformers computes, for the tests and for `benchmarks/exactness.py`.

Run it by hand, in an environment of its own with `torch` and `transformers`:

    python record.py            rewrites `tiny/` and `real/` beside this file
    python record.py MODEL      prints the outputs of a Hugging Face model or a folder
"""

import json
import shutil
import sys
from pathlib import Path

import torch
import transformers
from tiny_models import TINY_FAMILIES, make_model

HERE = Path(__file__).parent
# One for each kind of tokenizer: WordPiece, byte-level BPE and unigram.
REAL_MODELS = (
    "albert/albert-base-v2",
    "google/bert_uncased_L-2_H-128_A-2",
    "distilbert/distilgpt2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)

# Their lengths differ, so that a batch of them has padding.
TEXTS = ("The old dog sees the cat.", "A cat runs", "Two dogs, one cat?")
PAIRS = (("The dog runs.", "A cat sees the old dog"), ("A cat?", "No."))
MASKED_TEXTS = ("The old {} sees the cat.", "A dog {}")
SENTENCES_TO_TAG = ("The old dog sees two cats .", "A cat runs")
AWKWARD_TEXTS = (
    "They're sure it wasn't 12.50 a ticket!",
    "Über die Brücke läuft ein weißer Hund.",
    "La niña leyó  dos   páginas.",
    "Кошка спит на окне.",
    "猫が窓で寝ています。",
    "A ﬁne day 🌤 for ＷＡＬＫＳ",
    "",
)
FAMILY_TEXTS = {
    "modernbert": ("the  old     dog   [MASK] ", "cafe\u0301"),
    "marian": (">>deu<< the dog runs?", "the ж dog"),
}
CANDIDATES = 5  # for a mask
STORED_VALUES = 8  # of a token's state
CONTINUATION = 6  # tokens


def rounded(tensor):
    return tensor.double().round(decimals=6).tolist()


def hidden(model, tokenizer):
    """Yield the start of the last layer's states for the first and the last token."""
    for text in TEXTS:
        states = model.base_model(**tokenizer(text, return_tensors="pt")).last_hidden_state
        first, last = rounded(states[0, [0, -1], :STORED_VALUES])
        yield {"text": text, "first_token": first, "last_token": last}


def fill_mask(model, tokenizer):
    """Yield the likeliest tokens for each mask."""
    for text in (template.format(tokenizer.mask_token) for template in MASKED_TEXTS):
        inputs = tokenizer(text, return_tensors="pt")
        (logits,) = model(**inputs)[0][inputs.input_ids == tokenizer.mask_token_id]
        probabilities, ids = logits.softmax(-1).topk(CANDIDATES)
        yield {"text": text, "ids": ids.tolist(), "probabilities": rounded(probabilities)}


def next_sentence(model, tokenizer):
    for text, text_pair in PAIRS:
        inputs = tokenizer(text, text_pair, return_tensors="pt")
        logits = rounded(model(**inputs).seq_relationship_logits[0])
        ids, segments = inputs.input_ids[0].tolist(), inputs.token_type_ids[0].tolist()
        yield {"ids": ids, "segments": segments, "logits": logits}


def sequence_outputs(name, of_logits, pairs=PAIRS):
    """Return a recorder of `of_logits`, under `name`, for single texts and then for `pairs`."""

    def recorder(model, tokenizer):
        for texts in [*zip(TEXTS), *pairs]:
            logits = model(**tokenizer(*texts, return_tensors="pt")).logits[0]
            named = dict(zip(("text", "text_pair"), texts, strict=False))
            yield named | {name: rounded(of_logits(logits))}

    return recorder


def tag(model, tokenizer):
    """Yield each word's tag, which is that of its first token."""
    for text in SENTENCES_TO_TAG:
        # Byte-level BPE reads a word with the space before it.
        space = " " * ("Ġ" in tokenizer.get_vocab())
        words = [space + word for word in text.split()]
        inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
        first_tokens = [inputs.word_ids().index(number) for number in range(len(words))]
        probabilities = model(**inputs).logits[0, first_tokens].softmax(-1)
        tags = " ".join(model.config.id2label[best] for best in probabilities.argmax(-1).tolist())
        yield {"text": text, "tags": tags, "probabilities": rounded(probabilities)}


def language_model(model, tokenizer):
    """Yield each text's loss and its greedy continuation."""
    for text in TEXTS:
        written = ids = tokenizer(text, return_tensors="pt").input_ids
        for _ in range(CONTINUATION):
            written = torch.cat([written, model(written).logits[:, -1:].argmax(-1)], 1)
        next_ids = written[0, -CONTINUATION:].tolist()
        yield {
            "text": text,
            "mean_negative_log_likelihood": rounded(model(ids, labels=ids).loss),
            "greedy_next_ids": next_ids,
            "greedy_text": tokenizer.decode(next_ids),
        }


def seq2seq(model, tokenizer):
    """Yield a target's log-probability, and the greedy output."""
    for text, target in PAIRS:
        inputs = tokenizer(text, text_target=target, return_tensors="pt")
        ids = inputs.labels[0]
        written = model.generate(inputs.input_ids, num_beams=1)[0]
        yield {
            "text": text,
            "target": target,
            "target_ids": ids.tolist(),
            "log_probability": rounded(-model(**inputs).loss * len(ids)),
            "greedy_ids": written.tolist(),
            "greedy": tokenizer.decode(written, skip_special_tokens=True),
        }


def recorders(config):
    """Return the recorders that suit a model's head, by the keys of what they record."""
    (class_name,) = config.architectures
    if config.is_encoder_decoder:
        return {"seq2seq": seq2seq}
    if class_name.endswith("ForSequenceClassification"):
        if config.num_labels == 1:
            return {"regress": sequence_outputs("value", torch.squeeze)}
        if config.problem_type == "multi_label_classification":
            return {"multi_label": sequence_outputs("probabilities", torch.sigmoid, pairs=())}
        return {"classify": sequence_outputs("probabilities", lambda logits: logits.softmax(-1))}
    if class_name.endswith("ForTokenClassification"):
        return {"tag": tag}
    if class_name.endswith("ForPreTraining"):
        return {"fill_mask": fill_mask, "next_sentence": next_sentence}
    if class_name.endswith("ForMaskedLM"):
        return {"hidden": hidden, "fill_mask": fill_mask}
    if class_name.endswith(("LMHeadModel", "ForCausalLM")):
        return {"language_model": language_model}
    return {"hidden": hidden}


@torch.no_grad()
def record(source, tokenizer, texts_to_tokenize):
    """Load a stored model as Transformers' users do, and return its outputs."""
    config = transformers.AutoConfig.from_pretrained(source)
    # The first BERT checkpoints name no class.
    config.architectures = config.architectures or ["BertForMaskedLM"]
    model_class = getattr(transformers, config.architectures[0])
    model = model_class.from_pretrained(source, dtype=torch.float32).eval()
    return {
        "made_with": f"transformers {transformers.__version__}, float32",
        "ids": [{"text": text, "ids": tokenizer(text).input_ids} for text in texts_to_tokenize],
        **{key: list(recorder(model, tokenizer)) for key, recorder in recorders(config).items()},
    }


def record_real(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return {"model": name} | record(name, tokenizer, TEXTS + AWKWARD_TEXTS)


def as_json(outputs):
    """Return JSON with a line for each case."""

    def spell(value):
        if not isinstance(value, list):
            return json.dumps(value)
        cases = ",\n  ".join(json.dumps(case, ensure_ascii=False) for case in value)
        return f"[\n  {cases}\n ]"

    entries = ",\n".join(f' "{key}": {spell(value)}' for key, value in outputs.items())
    return f"{{\n{entries}\n}}\n"


def write_tiny_family(model_type, folder):
    """Write the tokenizer's files, and beside them a folder for each head."""
    family = TINY_FAMILIES[model_type]
    family.make_tokenizer().save_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for head in family.heads:
        make_model(model_type, head, tokenizer).save_pretrained(folder / head)
        texts = TEXTS + FAMILY_TEXTS.get(model_type, ())
        outputs = record(folder / head, tokenizer, texts)
        (folder / head / "outputs.json").write_text(as_json(outputs), encoding="utf-8")


def write_fixtures():
    for folder in (HERE / "tiny", HERE / "real"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for model_type in TINY_FAMILIES:
        write_tiny_family(model_type, HERE / "tiny" / model_type)
    for name in REAL_MODELS:
        path = HERE / "real" / f"{name.rpartition('/')[2]}.json"
        path.write_text(as_json(record_real(name)), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(as_json(record_real(sys.argv[1])), end="")
    else:
        write_fixtures()
