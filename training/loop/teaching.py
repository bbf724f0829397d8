"""What a student learns from: its teacher's outputs for given, unlabelled and augmented texts."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from training.data.augmenting import augmented
from training.data.corpus import Corpus
from training.data.splits import text_key
from training.distributed.workers import Workers
from training.loop.probing import EXAMPLES_AT_ONCE, Report
from training.recipe.model_recipe import ModelRecipe
from training.tasks.registry import TRAINING
from zoo.engine.task import Task
from zoo_io.tables.cells import Example

AUGMENTED_TIMES, MOST_AUGMENTED = 3, 50_000  # by default: times the training examples, and in all


class Lesson(NamedTuple):
    """The teacher's output for each training example, and then for each further input."""

    further: Sequence[Example]  # the inputs that have no answers
    outputs: Sequence[Any]

    def sent(self) -> list[Any]:
        """Return it as JSON can hold it."""
        return [self.further, [np.asarray(output).tolist() for output in self.outputs]]


def default_augmented(corpus: Corpus) -> int:
    """A translator gets none, since its teacher would write nonsense for half a sentence."""
    task = TRAINING[corpus.task]
    if "decoder" in task.sides or not task.free_texts(corpus):
        return 0
    return min(AUGMENTED_TIMES * sum(1 for _ in corpus.train), MOST_AUGMENTED)


def further_inputs(student: ModelRecipe, corpus: Corpus, seed: int, metric: str) -> list[Example]:
    """Return the unlabelled and augmented inputs. None has a validation or test example's text."""
    task = TRAINING[corpus.task]
    texts, given = task.free_texts(corpus), [example[:-1] for example in corpus.train]
    tested = (test.examples() for test in corpus.tests if not test.folds)
    taken = {text_key(row[:texts]) for row in itertools.chain(given, corpus.valid, *tested)}

    def unseen(rows: Sequence[Example]) -> list[Example]:
        return [row for row in dict.fromkeys(rows) if text_key(row[:texts]) not in taken]

    unlabelled = unseen(corpus.unlabelled)
    count = default_augmented(corpus) if student.augment is None else student.augment
    whole_words = task.answering(corpus, metric).whole_words
    return unlabelled + unseen(augmented(given + unlabelled, count, texts, seed, whole_words))


def ask_teacher(
    teacher: Task,
    teacher_recipe: ModelRecipe,
    student: ModelRecipe,
    labels: Sequence[str],
    corpus: Corpus,
    seed: int,
    metric: str,
    report: Report,
) -> Lesson:
    """`labels` are the student's, and `corpus` has every input that either model reads."""
    task, further = TRAINING[corpus.task], further_inputs(student, corpus, seed, metric)
    asked = task.as_read_by(teacher_recipe, _with_further(corpus, further))
    answering = task.answering(asked, metric, labels)
    inputs = [example[:-1] for example in asked.train]
    order = sorted(range(len(inputs)), key=lambda place: -sum(map(len, inputs[place])))
    outputs: dict[int, Any] = {}
    for start in range(0, len(order), EXAMPLES_AT_ONCE):
        report(start, len(order))
        places = order[start : start + EXAMPLES_AT_ONCE]
        found = answering.teacher_outputs(teacher, [inputs[place] for place in places])
        outputs.update(zip(places, found, strict=True))
    return Lesson(further, [outputs[place] for place in range(len(inputs))])


def shared_with_workers(lesson: Lesson | None, workers: Workers) -> Lesson:
    """Return the chief's lesson on every worker, since all of them make the same batches."""
    if workers.count == 1:
        assert lesson is not None
        return lesson
    further, outputs = workers.from_chief(lesson and lesson.sent())
    return Lesson([*map(tuple, further)], outputs)


def taught_examples(
    lesson: Lesson, student: ModelRecipe, corpus: Corpus, metric: str
) -> list[Sequence[Any]]:
    """Return the student's training examples, with the teacher's outputs in place of answers."""
    task = TRAINING[corpus.task]
    labelled = task.as_read_by(student, corpus)
    answering, inputs = task.answering(labelled, metric), len(labelled.valid[0]) - 1
    answers = [example[inputs] for example in labelled.examples()] + [None] * len(lesson.further)
    rows = task.as_read_by(student, _with_further(corpus, lesson.further)).train
    return [
        (*row[:-1], answering.taught(output, answer))
        for row, output, answer in zip(rows, lesson.outputs, answers, strict=True)
    ]


def _with_further(corpus: Corpus, further: Sequence[Example]) -> Corpus:
    return corpus.with_training([*corpus.train, *((*row, "") for row in further)])
