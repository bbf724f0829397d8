"""What `zoo init` needs to know of a task: whether files look like it, and what to draft."""

import enum
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import yaml

from training.auto.table_columns import TableColumns
from training.auto.user_files import UserFiles
from training.recipe.schema import TokenizerSettings
from zoo_io.defaults import BATCH_TOKENS, RESERVED
from zoo_io.tables.cells import Example
from zoo_io.text.placeholders import pattern_of, placeholders

SMALL = 5000  # examples
FEWEST_STEPS = 400
BYTES_PER_TOKEN = 3.5
SAMPLED_EXAMPLES = 100_000
LARGEST_VOCABULARY = 16_000
ENCODER_MODELS = (
    "gru: {architecture: rnn, cell: gru}",
    "transformer: {architecture: transformer, preset: tiny}",
    "# bert: {pretrained: google/bert_uncased_L-2_H-128_A-2}  # downloads a model of English",
)


class Evidence(enum.IntEnum):
    """Why files look like a task. Where several tasks fit, the highest value wins."""

    IF_ASKED = 0  # They could serve, if --task says so.
    TEXT_ALONE = 10
    TWO_TEXTS = 30
    TIMES_BESIDE_TEXT = 40
    LABEL = 50
    NUMBER = 55
    SEVERAL_LABELS = 60
    ONE_HOT_LABELS = 65
    TIMES_WITHOUT_TEXT = 70
    NAMED_TARGET = 80
    NAMED_TASK = 85  # The columns have the names of one task, such as `summary`.
    MEDIA = 90


class Guess(NamedTuple):
    """How a task would read a user's files."""

    evidence: Evidence
    data: Mapping[str, Any] = {}  # more keys of the recipe's `data`, such as `columns`
    why: str = ""  # completes "Guessed from"
    paired: bool = False  # whether the files are sources and targets in turn
    answers: Sequence[str] = ()  # the columns that are predicted from a text
    refusal: str | None = None  # what the user must change before the files can be read


class TaskDrafting:
    """By default no files look like the task, and its models are two small encoders."""

    suffixes: Sequence[str] = ()  # of the files that are certainly for it
    reads_tab_separated_text = False  # whether a `.txt` file with tabs is a table to it
    models: Sequence[str] = ENCODER_MODELS  # the lines under `models`
    budget: str | None = None  # of each of them, if it does not depend on the data
    # What `auto` adds to those. If it `is_automatic`, a draft says `models: auto`.
    is_automatic = False
    tries_pretrained = False
    student: Mapping[str, Any] = {}  # the entry of the small model that learns from the best one
    seconds_for_a_student = math.inf  # the total from which models from scratch leave time for it

    def guess_from_name(self, files: UserFiles) -> Guess | None:
        """Claim the files by the first one's suffix, or since it is a folder."""
        is_ours = files.suffix in self.suffixes
        return Guess(Evidence.NAMED_TARGET, why=f"a {files.suffix} file") if is_ours else None

    def guesses_from_table(self, table: TableColumns) -> Iterable[Guess]:
        return ()

    def guesses_from_lines(self, files: UserFiles) -> Iterable[Guess]:
        return ()

    def required_lines(self, files: UserFiles, guess: Guess) -> list[str]:
        """Return the task's own keys without which its data cannot be read."""
        return []

    def lines_for(self, corpus: Any) -> list[str]:
        """Return the lines between `data` and `budget`, which depend on what the data holds."""
        return tokenizer_lines(corpus.train)

    def budget_line(self, corpus: Any) -> str:
        """A small set gets a number of steps, since minutes would only repeat it more often."""
        budget = f"{{steps: {FEWEST_STEPS}}}" if _is_small(corpus.train) else "{minutes: 5}"
        return f"budget: {self.budget or budget}  # for each model: minutes, steps or epochs"

    def model_lines(self, corpus: Any) -> Sequence[str]:
        return self.models

    def tuned(self, corpus: Any) -> dict[str, Any]:
        """Return the task's own keys of the pretrained encoder that `auto` fine-tunes."""
        return {}

    def blend(self, corpus: Any) -> float:
        """Return its `training.blend` where it has time to fit its examples."""
        return 0.0

    def enough_steps(self, corpus: Any) -> int | None:
        """Return the steps after which a model from scratch gains little, if that is soon."""
        return FEWEST_STEPS if _is_small(corpus.train) else None


def steps_for_epochs(corpus: Any, epochs: int) -> int | None:
    """Estimate the steps of so many epochs of text. A very large set gets None."""
    examples = list(itertools.islice(corpus.train, SAMPLED_EXAMPLES))
    if len(examples) == SAMPLED_EXAMPLES:
        return None
    tokens = sum(len(example[0].encode()) / BYTES_PER_TOKEN + 2 for example in examples)
    return max(FEWEST_STEPS, round(epochs * tokens / BATCH_TOKENS))


def _is_small(examples: Any) -> bool:
    count = (
        len(examples) if isinstance(examples, Sized) else len([*itertools.islice(examples, SMALL)])
    )
    return count < SMALL


def tokenizer_lines(examples: Iterable[Example], targets: Sequence[str] = ()) -> list[str]:
    """Return the line for `tokenizer`, unless the default suits these texts."""
    characters: set[str] = set()
    for example in itertools.islice(examples, SAMPLED_EXAMPLES):
        characters.update(*example)
    settings: dict[str, Any] = {"kind": "bpe", "size": TokenizerSettings().size}
    reasons = []
    # Single characters get at most half of a vocabulary, and any others are spelt in bytes.
    needed = RESERVED + 2 * (len(characters) + 1)
    if needed > settings["size"]:
        settings["size"] = min(math.ceil(needed / 1000) * 1000, LARGEST_VOCABULARY)
        reasons.append(f"the text has {len(characters):,} different characters")
    if placeholders(pattern_of(True) or "", targets):
        settings["protect"] = True
        reasons.append("`protect` keeps placeholders whole")
    return [f"tokenizer: {as_flow(settings)}  # {'; '.join(reasons)}"] if reasons else []


def as_flow(value: Any) -> str:
    """Return a value as YAML on one line."""
    options: Any = dict(default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    options["default_style"] = '"' if "\\n" in repr(value) else None
    return str(yaml.safe_dump([value], **options)).strip()[1:-1]
