"""A Hugging Face encoder in a plain PyTorch loop, with fused AdamW and fused attention."""

import copy
import random
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from stopwatch import Job, Work, measure


def by_tokens(lengths: list[int], tokens: int) -> list[list[int]]:
    """Return the rows of each batch. Those of one length change places from epoch to epoch."""
    order = sorted(range(len(lengths)), key=lambda row: (-lengths[row], random.random()))
    batches = []
    while order:
        count = max(tokens // lengths[order[0]], 1)
        batches.append(order[:count])
        del order[:count]
    return random.sample(batches, len(batches))


def load(job: Job) -> Work:
    torch.set_num_threads(job["cores"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"])
    encoder = transformers.AutoModel.from_pretrained(job["model"], add_pooling_layer=False)
    encoder.embeddings.requires_grad_(not job["frozen"]["freeze_embeddings"])
    encoder.encoder.layer[: job["frozen"]["freeze_layers"]].requires_grad_(False)
    linear = torch.nn.Linear(encoder.config.hidden_size, len(job["labels"]))
    head = torch.nn.Sequential(torch.nn.Dropout(0.1), linear)
    model = torch.nn.ModuleList([encoder, head])
    start = copy.deepcopy(model.state_dict())
    tuned = [[one for one in part.parameters() if one.requires_grad] for part in model]

    def logits(rows: list[list[int]]) -> torch.Tensor:
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
        with torch.autocast("cpu", enabled=job["precision"] == "bfloat16"):
            states = encoder(ids, attention_mask=ids != 0).last_hidden_state
            mean = (states * (ids != 0)[..., None]).sum(1)
            return head(torch.nn.functional.normalize(mean) * mean.shape[1] ** 0.5).float()

    def answers() -> Iterator[str]:
        model.eval()
        with torch.inference_mode():
            best = logits(tokenizer(job["asked"]).input_ids).argmax(1)
        yield from (job["labels"][number] for number in best)

    def train(examples: list[Any]) -> Iterator[str]:
        model.load_state_dict(start)
        model.train()
        encoder.encoder.layer[: job["frozen"]["freeze_layers"]].eval()
        ids = tokenizer([text for text, _ in examples]).input_ids
        right = torch.tensor([job["labels"].index(label) for _, label in examples])
        lengths = list(map(len, ids))
        batches = [rows for _ in range(job["epochs"]) for rows in by_tokens(lengths, job["tokens"])]
        groups = [
            {"params": tuned[0], "lr": job["rate"]},
            {"params": tuned[1], "lr": job["head_rate"]},
        ]
        optimizer = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), eps=1e-6, weight_decay=0, fused=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda n: min(n / len(batches) / 0.1, 1, (1 - n / len(batches)) / 0.6)
        )
        for rows in batches:
            torch.nn.functional.cross_entropy(
                logits([ids[n] for n in rows]), right[rows]
            ).backward()
            torch.nn.utils.clip_grad_norm_([*tuned[0], *tuned[1]], 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        return answers()

    return train


if __name__ == "__main__":
    measure(load)
