"""Transformers' answers or entities, as JSON, for the inputs on standard input. See `spans.py`."""

import json
import sys

import torch
import transformers

LONGEST_ANSWER = 30


def answers(name: str, pairs: list[list[str]]) -> dict[str, list[str]]:
    """Version 5 has no pipeline for this. These are the settings of its example, run_qa.py."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name)
    windowing = dict(truncation="only_second", max_length=384, stride=128, padding=True)
    found = []
    for question, context in pairs:
        fed = tokenizer(question, context, return_overflowing_tokens=True, **windowing)
        outputs = model(
            torch.tensor(fed.input_ids), attention_mask=torch.tensor(fed.attention_mask)
        )
        candidates = []
        for window, encoding in enumerate(fed.encodings):
            inside = torch.tensor([side == 1 for side in encoding.sequence_ids])
            allowed = (inside[:, None] & inside).triu().tril(LONGEST_ANSWER - 1)
            scores = outputs.start_logits[window, :, None] + outputs.end_logits[window]
            first, last = divmod(int(scores.masked_fill(~allowed, -1e9).argmax()), len(inside))
            text = context[encoding.offsets[first][0] : encoding.offsets[last][1]]
            candidates.append((float(scores[first, last]), text))
        found.append(max(candidates)[1])
    return {"run_qa": found}


def entities(name: str, texts: list[str]) -> dict[str, list[list[tuple[int, int, str]]]]:
    """Return the pipeline's entities under each of its ways to join tokens."""
    pipeline = transformers.pipeline("token-classification", name)
    strategies = transformers.pipelines.token_classification.AggregationStrategy
    settings = pipeline._preprocess_params
    outputs = [
        [pipeline.forward(part) for part in pipeline.preprocess(text, **settings)] for text in texts
    ]
    return {
        strategy: [
            [
                (int(one["start"]), int(one["end"]), one["entity_group"])
                for one in pipeline.postprocess(output, strategies(strategy))
            ]
            for output in outputs
        ]
        for strategy in ("simple", "first", "average", "max")
    }


if __name__ == "__main__":
    with torch.no_grad():
        work = {"answers": answers, "entities": entities}[sys.argv[1]]
        json.dump(work(sys.argv[2], json.load(sys.stdin)), sys.stdout)
