"""Attention weights with their tokens, and their picture."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import jinja2
import numpy as np

from zoo_io.images import as_uri
from zoo_io.tables.sources import Kinds, input_names, thumbnail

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
_DOCUMENT = jinja2.Template(
    """<table class="document" style="border-collapse:collapse;font:13px/1.6 sans-serif">
{% for share, words in sentences %}<tr><th scope="row" style="padding:2px 8px;font-weight:400;\
text-align:right;width:3em;background:rgba(234,88,12,{{ '%.2f' % (0.7 * share) }})">\
{{ '%.0f%%' % (100 * share) }}</th><td dir="auto" style="padding:2px 8px;text-align:start">\
{% for word, weight in words %}<span title="{{ '%.2f' % weight }}" \
style="background:rgba(29,78,216,{{ '%.2f' % (0.6 * weight) }})">{{ word }}</span> {% endfor %}\
</td></tr>{% endfor %}</table>""",
    autoescape=True,
)
_SOURCES = jinja2.Template(
    """<table class="sources" style="border-collapse:collapse;font:13px/1.6 sans-serif">
<tr><td></td>{% for name in names %}<th scope="col" colspan="2">{{ name }}</th>{% endfor %}</tr>
{% for query, parts in rows %}<tr><th scope="row" style="padding:2px 8px;text-align:right">\
{{ query }}</th>{% for share, image, keys in parts %}<td style="padding:2px 6px;text-align:right;\
background:rgba(234,88,12,{{ '%.2f' % (0.5 * share) }})">{{ '%.0f%%' % (100 * share) }}</td>\
<td dir="auto" style="padding:2px 8px">{% if image %}{{ image | safe }}{% else %}\
{% for key, weight in keys %}<span \
style="background:rgba(29,78,216,{{ '%.2f' % (0.6 * weight) }})">\
{{ key }}</span> {% endfor %}{% endif %}</td>{% endfor %}</tr>
{% endfor %}</table>""",
    autoescape=True,
)


def heat_over(image: str, places: Sequence[str], weights: np.ndarray, height: int = 48) -> str:
    """The image at a `data:` URI, tinted by the weights of its places, which are `row,column`."""
    rows, columns = np.array([place.split(",") for place in places], int).T
    tint = np.full([rows.max() + 1, columns.max() + 1, 4], (255, 90, 0, 0), np.uint8)
    tint[rows, columns, 3] = 200 * (weights - weights.min()) / max(weights.max(), 1e-9)
    return (
        f'<span style="position:relative;display:inline-block;line-height:0"><img alt="" '
        f'src="{image}" height="{height}"><img alt="where it looked" src="{as_uri(tint)}" '
        'style="position:absolute;inset:0;width:100%;height:100%"></span>'
    )


@dataclasses.dataclass(frozen=True)
class AttentionMap:
    """One kind of attention for one text, without padding."""

    queries: list[str]
    keys: list[str]
    weights: np.ndarray  # [layer, head, query, key]
    sentences: np.ndarray | None = None  # of a hierarchical encoder: each token's sentence
    sources: list[str] | None = None  # of a model with several: each key's
    images: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by source, as URIs

    @property
    def sentence_weights(self) -> np.ndarray:
        assert self.sentences is not None
        return np.bincount(self.sentences, self.weights[1, 0, 0])

    @property
    def legend(self) -> str:
        return "last layer, mean of heads" if self.sentences is None else "sentences and words"

    def _repr_html_(self) -> str:
        """The last layer's mean over heads, with a row for each query; or one for each sentence."""
        if self.sentences is not None:
            words = list(zip(self.keys, self.weights[0, 0].diagonal(), strict=True))
            sentences = [
                (share, [words[place] for place in np.flatnonzero(self.sentences == number)])
                for number, share in enumerate(self.sentence_weights)
            ]
            return _DOCUMENT.render(sentences=sentences)
        rows = zip(self.queries, self.weights[-1].mean(axis=0), strict=True)
        if self.sources is None:
            return _MATRIX.render(keys=self.keys, rows=rows)
        names = list(dict.fromkeys(self.sources))
        parts = [(query, [self._within(name, row) for name in names]) for query, row in rows]
        return _SOURCES.render(names=names, rows=parts)

    def _within(self, source: str, weights: np.ndarray) -> tuple[float, str | None, Any]:
        """A source's share, and its own weights: over its image, and by key."""
        places = np.flatnonzero(np.array(self.sources) == source)
        keys, own = [self.keys[place] for place in places], weights[places]
        image = heat_over(self.images[source], keys, own) if source in self.images else None
        return own.sum(), image, zip(keys, own / max(own.sum(), 1e-9), strict=True)


class AttentionMaps(list[dict[str, AttentionMap]]):
    """For each text, its maps by kind: `cross`, `encoder` and `decoder`, as far as it has them."""

    @classmethod
    def from_signature(cls, outputs: Mapping[str, Any]) -> Self:
        """From the outputs of an `attention` signature."""

        def tokens(name: str) -> list[list[str]]:
            return [[one.decode() for one in row if one] for row in np.asarray(outputs[name])]

        def maps(kind: str) -> Iterator[AttentionMap]:
            sides = zip(tokens(f"{kind}_queries"), tokens(f"{kind}_keys"), strict=True)
            weights, numbers = (
                np.asarray(outputs[f"{kind}_weights"]),
                outputs.get(f"{kind}_sentences"),
            )
            sources = tokens(f"{kind}_sources") if f"{kind}_sources" in outputs else None
            for row, (queries, keys) in enumerate(sides):
                real = np.asarray(outputs[f"{kind}_keys"][row]) != b""
                own = weights[row, :, :, : len(queries)][..., real]
                sentences = None if numbers is None else np.asarray(numbers)[row, : len(keys)]
                yield AttentionMap(queries, keys, own, sentences, sources[row] if sources else None)

        by_kind = {kind: maps(kind) for kind in KINDS if f"{kind}_weights" in outputs}
        texts = zip(*by_kind.values(), strict=True)
        return cls(dict(zip(by_kind, one, strict=True)) for one in texts)

    def with_images(self, kinds: Kinds, rows: Sequence[Any], exif_orientation: bool = True) -> Self:
        """Add the images among `rows`, turned as a model with these sources saw them."""
        named = list(zip(input_names(kinds).values(), kinds.values(), strict=True))
        for maps, row in zip(self, rows, strict=False):
            images = {
                name: thumbnail(row[n], exif_orientation)
                for n, (name, kind) in enumerate(named)
                if kind == "image"
            }
            maps["cross"] = dataclasses.replace(maps["cross"], images=images)
        return self

    def _repr_html_(self) -> str:
        return "".join(
            f'<figure style="display:inline-block;vertical-align:top"><figcaption>Text {number}: '
            f"{kind} attention ({one.legend})</figcaption>{one._repr_html_()}</figure>"
            for number, maps in enumerate(self, 1)
            for kind, one in maps.items()
        )
