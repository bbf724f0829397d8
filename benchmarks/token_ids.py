"""Count the texts to which the zoo and the `tokenizers` library give different ids.

python benchmarks/token_ids.py FOLDER_OF_TEXT [MODEL...]
"""

import itertools
import random
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import tokenizers

import zoo
from zoo.pretrained import hub
from zoo.pretrained.tokenizer_files import TokenizerFiles, read_json

MODELS = (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
)


def lines_in(folder: Path) -> list[str]:
    """Each distinct line of text, or cell where a line has tabs."""
    cells = set()
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        try:
            cells.update(cell for line in zoo.data.read_lines(path) for cell in line.split("\t"))
        except zoo.InputError:
            print(f"{path.name} is not text")
    return sorted(cells)


def generated(count: int, database: object) -> list[str]:
    """Random strings of all that `database` assigns, each category as likely as any other."""
    by_category: dict[str, list[str]] = {}
    for character in map(chr, range(sys.maxunicode + 1)):
        by_category.setdefault(database.category(character), []).append(character)
    pools = [pool for name, pool in by_category.items() if name not in ("Cn", "Cs")]
    pools += [list(" abe'1.")] * 15
    chance = random.Random(0)
    return ["".join(map(chance.choice, chance.choices(pools, k=8))) for _ in range(count)]


def differing(name: str, texts: Sequence[str]) -> list[str]:
    folder = hub.locate(name, hub.EVERYTHING)
    ours = TokenizerFiles(folder).build(read_json(folder / "config.json")["vocab_size"])
    theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    found, rest = [], iter(texts)
    while batch := list(itertools.islice(rest, 50_000)):
        expected = theirs.encode_batch_fast(batch, add_special_tokens=False)
        ids = ours.encode(batch).to_list()
        found += [text for text, a, b in zip(batch, ids, expected, strict=True) if a != b.ids]
    return found


def main(folder: str, *names: str) -> None:
    sets = {
        "files": lines_in(Path(folder)),
        "Unicode 3.2": generated(20_000, unicodedata.ucd_3_2_0),
        f"Unicode {unicodedata.unidata_version}": generated(20_000, unicodedata),
    }
    for name in names or MODELS:
        wrong = set(differing(name, [text for texts in sets.values() for text in texts]))
        for kind, texts in sets.items():
            own = sorted(wrong.intersection(texts), key=lambda text: (len(text), text))
            print(f"{name}, {kind}: {len(own)} of {len(texts):,} differ", ascii(own[:8])[:600])


if __name__ == "__main__":
    main(*sys.argv[1:])
