"""Attention weights with their tokens, and their picture."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import jinja2
import numpy as np

KINDS = ("cross", "encoder", "decoder")

# Styles are inline, so that the table looks the same in a notebook and in a report.
_MATRIX = jinja2.Template(
    """<table class="attention" style="border-collapse:collapse;font:11px/1 sans-serif;width:auto">
<tr><td></td>{% for key in keys %}<th scope="col" style="padding:2px 0;font-weight:400;\
vertical-align:bottom"><span style="display:inline-block;white-space:pre\
{% if key | length > 1 %};writing-mode:vertical-rl;transform:rotate(180deg){% endif %}">\
{{ key }}</span></th>{% endfor %}</tr>
{% for query, row in rows %}<tr><th scope="row" style="padding:0 4px;font-weight:400;\
text-align:right;white-space:pre">{{ query }}</th>{% for weight in row %}\
<td title="{{ '%.2f' % weight }}" style="min-width:14px;height:14px;padding:0;\
background:rgba(29,78,216,{{ '%.2f' % (0.03 + 0.97 * weight) }})"></td>{% endfor %}</tr>
{% endfor %}</table>""",
    autoescape=True,
)


@dataclasses.dataclass(frozen=True)
class AttentionMap:
    """One kind of attention for one text, without padding."""

    queries: list[str]
    keys: list[str]
    weights: np.ndarray  # [layer, head, query, key]

    def _repr_html_(self) -> str:
        """The last layer's mean over heads; a row for each query."""
        rows = zip(self.queries, self.weights[-1].mean(axis=0), strict=True)
        return _MATRIX.render(keys=self.keys, rows=rows)


class AttentionMaps(list[dict[str, AttentionMap]]):
    """For each text, its maps by kind: `cross`, `encoder` and `decoder`, as far as it has them."""

    @classmethod
    def from_signature(cls, outputs: Mapping[str, Any]) -> Self:
        """From the outputs of an `attention` signature."""

        def tokens(name: str) -> list[list[str]]:
            return [[one.decode() for one in row if one] for row in outputs[name].numpy()]

        by_kind = {
            kind: [
                AttentionMap(queries, keys, weights[:, :, : len(queries), : len(keys)])
                for queries, keys, weights in zip(
                    tokens(f"{kind}_queries"),
                    tokens(f"{kind}_keys"),
                    outputs[f"{kind}_weights"].numpy(),
                    strict=True,
                )
            ]
            for kind in KINDS
            if f"{kind}_weights" in outputs
        }
        texts = zip(*by_kind.values(), strict=True)
        return cls(dict(zip(by_kind, maps, strict=True)) for maps in texts)

    def _repr_html_(self) -> str:
        return "".join(
            f'<figure style="display:inline-block;vertical-align:top"><figcaption>Text {number}: '
            f"{kind} attention (last layer, mean of heads)</figcaption>{one._repr_html_()}</figure>"
            for number, maps in enumerate(self, 1)
            for kind, one in maps.items()
        )
