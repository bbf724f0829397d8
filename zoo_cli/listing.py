"""`zoo list`"""

import json
from typing import Annotated

import typer


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """List the names that recipes and commands accept."""
    from training.data.catalogue import DATA_SETS
    from training.recipe.reading import SHIPPED
    from training.tasks.registry import TRAINING
    from zoo.registry import ATTENTION, DECODERS, ENCODERS

    architectures = {**DECODERS, **ENCODERS}
    names = {
        "architectures": sorted([*architectures, "sagan"]),
        "attention": sorted(ATTENTION),
        "presets": [
            f"{name}/{preset}"
            for name, layer in architectures.items()
            for preset in layer.Options.PRESETS
        ],
        "tasks": list(TRAINING),
        "recipes": list(SHIPPED),
        "data": list(DATA_SETS),
    }
    if as_json:
        print(json.dumps(names, indent=2))
    else:
        for kind, choices in names.items():
            print(f"{kind + ':':<15}{', '.join(choices)}")
