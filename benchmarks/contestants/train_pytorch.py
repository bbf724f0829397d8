"""The zoo's two translators, from PyTorch's own layers."""

from pathlib import Path

import numpy as np
import torch
from stopwatch import Job, Work, measure
from torch import Tensor, nn


class Transformer(nn.Module):
    def __init__(self, width: int, layers: list[int]) -> None:
        super().__init__()
        self.core = nn.Transformer(
            width, 4, *layers, 4 * width, dropout=0.1, batch_first=True, norm_first=True
        )
        for block in [*self.core.encoder.layers, *self.core.decoder.layers]:
            # The zoo drops neither attention weights nor the feed-forward network's inner units.
            block.dropout.p = block.self_attn.dropout = 0.0
        for block in self.core.decoder.layers:
            block.multihead_attn.dropout = 0.0
        self.positions = nn.Buffer(0.5 * torch.randn(256, width))

    def forward(self, source: Tensor, target: Tensor, padding: Tensor) -> Tensor:
        return self.core(
            *(
                nn.functional.dropout(x + self.positions[: x.shape[1]], 0.1)
                for x in (source, target)
            ),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(target.shape[1]),
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
            tgt_is_causal=True,
        )


class AttentiveLSTM(nn.Module):
    """Its encoder reads the padding too, which is the faster way."""

    def __init__(self, width: int, layers: list[int]) -> None:
        super().__init__()
        self.encoder = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.cell, self.readout = nn.LSTMCell(2 * width, width), nn.Linear(3 * width, width)
        self.keys, self.bridge = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.memory_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(0.1)

    @torch.compiler.disable  # It would unroll the loop, and compile anew for every length.
    def read_and_write(self, source: Tensor, target: Tensor, padding: Tensor) -> Tensor:
        states, (last, _) = self.encoder(source)
        memory, h = self.memory_norm(states), self.bridge(torch.cat([*last], -1)).tanh()
        keys, bias = self.keys(memory).mT / h.shape[-1] ** 0.5, -1e9 * padding[:, None]
        c, context, features = torch.zeros_like(h), torch.zeros_like(h), []
        for vector in target.unbind(1):
            h, c = self.cell(torch.cat([vector, context], -1), (h, c))
            context = (torch.baddbmm(bias, h[:, None], keys).softmax(-1) @ memory)[:, 0]
            features.append(torch.cat([h, context], -1))
        return torch.stack(features, 1)

    def forward(self, source: Tensor, target: Tensor, padding: Tensor) -> Tensor:
        target = self.dropout(target)
        features = self.dropout(self.read_and_write(self.dropout(source), target, padding))
        return self.norm(self.readout(torch.cat([features, target], -1)))


def load(job: Job) -> Work:
    torch.set_num_threads(job["cores"])
    stored, width = dict(np.load(Path(job["folder"], "batches.npz"))), job["width"]
    model = (AttentiveLSTM if job["architecture"] == "rnn" else Transformer)(width, job["layers"])
    table = nn.Parameter(0.3 * width**-0.5 * torch.randn(job["pieces"], width))
    optimizer = torch.optim.Adam([table, *model.parameters()], 1e-3, fused=True)

    def loss_of(source: Tensor, target: Tensor, real: Tensor) -> Tensor:
        before = nn.functional.pad(target, (1, 0), value=job["start_id"])[:, :-1]
        vectors = (nn.functional.embedding(ids, table) * width**0.5 for ids in (source, before))
        logits = model(*vectors, source == 0).flatten(0, 1)[real] @ table.T
        return nn.functional.cross_entropy(logits, target.flatten()[real], label_smoothing=0.1)

    compute = torch.compile(loss_of, dynamic=True, disable=not job["compiled"])

    def step(number: int) -> float:
        source, target = (torch.tensor(stored[f"{s}{number}"]).long() for s in ("source", "target"))
        with torch.autocast("cpu", enabled=job["precision"] == "bfloat16"):
            loss = compute(source, target, target.flatten().nonzero()[:, 0])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return lambda numbers: list(map(step, numbers))


if __name__ == "__main__":
    measure(load)
