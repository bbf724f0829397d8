"""Training one model within its budget, through `model.fit`."""

import contextlib
import dataclasses
import logging
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from training.data.corpus import Corpus
from training.distributed.workers import Workers
from training.loop.blending import Blend
from training.loop.display import Display
from training.loop.recorder import Recorder
from training.loop.supervisor import DivergedError, Supervisor
from training.loop.user_callbacks import Callback, Relay
from training.loop.validation import validation
from training.recipe.schema import Budget, Training
from training.recipe.top_level import Shared
from training.store.checkpoints import training_state
from training.store.folds import FoldRecord
from training.store.progress import Point, Progress, rank
from training.store.run import Run
from training.tasks.registry import TRAINING
from zoo.data.epochs import Epochs
from zoo.engine.replicas import is_chief
from zoo.engine.task import Task
from zoo.optimizers.named import OPTIMIZERS
from zoo.optimizers.schedule import FollowSchedule, Schedule
from zoo_io.errors import at_key

log = logging.getLogger(__name__)


class Material(NamedTuple):
    """What one fit learns from."""

    corpus: Corpus  # as the model reads it
    examples: Iterable[Sequence[Any]]  # as `plan_batches` takes them


def fit_run(
    model: Task,
    material: Material,
    shared: Shared,
    settings: Training,
    seed: int,
    workers: Workers,
    output: tuple[Run, Display] | None,
    spent: Point | None = None,
    out_of_fold: Point | None = None,
    callbacks: Sequence[Callback] = (),
) -> None:
    """Train from the run's last checkpoint on, and save the weights that it should keep.

    Every worker calls this, and only the chief has an `output`. For a model that is trained
    already, `spent` has the `step` and `seconds` at which this run takes over; such a run never
    keeps weights that validate worse than the model's own. A model that learns from all examples
    takes its validation from `out_of_fold`, which has no score if it is a teacher's.
    """
    corpus, metric = material.corpus, str(shared.metric)
    schedule = _schedule_of(model, settings)
    with at_key("data.train"):
        batches = model.plan_batches(material.examples, settings.batch_tokens)
    blend = Blend(model, settings.blend)
    with at_key("data.valid"):
        validate = blend.applied()(validation(model, corpus, settings.batch_tokens, metric))
    if out_of_fold is not None:
        most = settings.max_steps if out_of_fold["score"] is None else None  # Folds set the steps.
        settings = settings.model_copy(update={"validations": 1, "average": 1, "max_steps": most})

        def validate() -> Point:
            return out_of_fold

    starting_weights = model.get_weights() if spent and output else None
    recorder = Recorder(model, *output, settings.average, out_of_fold is None) if output else None
    progress = Progress(**workers.from_chief(recorder and dataclasses.asdict(recorder.restored)))
    if spent and not progress.steps:
        workers.copy_from_chief(model.weights)
        start = spent | workers.from_chief(validate())
        progress = Progress(spent["step"], spent["seconds"], start=start)
        if recorder:
            recorder.load_last_weights()
    if progress.steps:
        workers.copy_from_chief(training_state(model))
    supervisor = Supervisor(
        progress,
        settings,
        _steps(shared.budget, batches),
        shared.budget.minutes,
        validate,
        workers,
        recorder,
        TRAINING[corpus.task].diverged_loss,
    )
    if recorder:
        recorder.display.start(progress, supervisor.share())
    if callbacks:
        deciding = TRAINING[corpus.task].scoring.metric(metric)
        supervisor.relay = Relay(callbacks, model, deciding, settings.validations)
    try:
        _fit(model, batches.stream(seed, progress.steps), schedule, supervisor)
    except DivergedError as error:
        if not progress.origin["step"]:
            raise
        if recorder:  # An extension that fails leaves the run as good as it was.
            assert progress.start and starting_weights
            log.warning(f"The extension has diverged: {error}")
            model.set_weights(starting_weights)
            recorder.finish(progress, progress.start, None)
        return

    last_weights = model.get_weights() if recorder and out_of_fold is None else None
    kept = workers.from_chief(recorder and recorder.load_kept_weights(progress))
    if kept is None:
        workers.copy_from_chief(model.weights)
        kept = validate()
    blend.apply()
    if progress.start and starting_weights and rank(kept) <= rank(progress.start):
        model.set_weights(starting_weights)
        kept = progress.start
    if recorder:
        if "calibration" in kept and kept is not progress.start and not recorder.run.format_1:
            task = TRAINING[corpus.task]
            task.answering(corpus, metric, model.labels).apply(model, kept["calibration"])
        recorder.finish(progress, kept, last_weights)


def fit_fold(
    model: Task,
    material: Material,
    shared: Shared,
    settings: Training,
    seed: int,
    workers: Workers,
    display: Display | None,
) -> FoldRecord:
    """Train to the end of the budget in memory, and answer the held-out fold at each validation."""
    corpus, task = material.corpus, TRAINING[material.corpus.task]
    answering = task.answering(corpus, str(shared.metric), model.labels)
    schedule = _schedule_of(model, settings)
    with at_key("data.train"):
        batches = model.plan_batches(material.examples, settings.batch_tokens)
    progress, outputs = Progress(), []

    @Blend(model, settings.blend).applied()
    def validate() -> Point:
        outputs.append(answering.outputs(model, [example[:-1] for example in corpus.valid]))
        return answering.assess(outputs[-1], corpus.valid)

    supervisor = Supervisor(
        progress,
        settings.model_copy(update={"patience": None}),
        _steps(shared.budget, batches),
        shared.budget.minutes,
        validate,
        workers,
        None,
        task.diverged_loss,
    )
    supervisor.display = display
    _fit(model, batches.stream(seed), schedule, supervisor)
    # One long step may pass several of the validations that a budget in minutes has.
    places = np.linspace(0, len(outputs), settings.validations + 1)[1:]
    taken = np.ceil(places - 1e-9).astype(int) - 1
    steps, seconds = ([progress.curve[n][key] for n in taken] for key in ("step", "seconds"))
    return FoldRecord([outputs[n] for n in taken], steps, seconds, list(model.labels))


def _schedule_of(model: Task, settings: Training) -> Schedule:
    """A model that an earlier fold has compiled keeps its traced step."""
    return model.schedule if model.compiled and model.schedule else compile_model(model, settings)


def _steps(budget: Budget, batches: Epochs) -> int:
    return budget.steps or math.ceil((budget.epochs or 0) * batches.per_epoch)


def _fit(model: Task, batches: Any, schedule: Schedule, supervisor: Supervisor) -> None:
    relay, done = supervisor.relay, len(supervisor.progress.curve)
    with relay.training(done) if relay else contextlib.nullcontext(), supervisor.signals:
        supervisor.validate_if_due()  # It may have been stopped in the middle of one.
        if not supervisor.progress.stopped:
            model.fit(
                batches,
                steps_per_epoch=sys.maxsize,  # The supervisor ends it.
                callbacks=[FollowSchedule(schedule, supervisor.share), supervisor],
                verbose=0,
            )


def compile_model(model: Task, settings: Training) -> Schedule:
    """Without a learning rate, a model gets its fine-tuning rate, or else that of its paper."""
    rate = settings.learning_rate or model.fine_tuning_rate
    schedule = Schedule(
        kind=settings.schedule,
        learning_rate=rate
        or TRAINING[model.TASK].paper_learning_rate(model, settings.warmup_steps),
        warmup_steps=settings.warmup_steps,
    )
    if model.fine_tuning_rate and schedule.learning_rate > 20 * model.fine_tuning_rate:
        log.warning(
            f"A learning rate of {schedule.learning_rate:g} is likely to wipe out what this "
            f"encoder has learnt. Give the model its own, such as {model.fine_tuning_rate:.0e}."
        )
    strategy = model.distribute_strategy
    each = settings.batch_tokens / strategy.num_replicas_in_sync
    passes = math.ceil(each / (settings.micro_batch_tokens or each))
    if strategy.num_replicas_in_sync * passes > 1 and is_chief(strategy):
        log.info(f"Replicas: {strategy.num_replicas_in_sync}. Passes a step on each: {passes}.")
    with strategy.scope():
        model.compile(
            OPTIMIZERS[settings.optimizer](settings.weight_decay, settings.clip_norm),
            metrics=[],  # A run validates by the recipe's metric.
            schedule=schedule,
            label_smoothing=settings.label_smoothing,
            accumulation_steps=passes,
        )
    model.compilation.arguments["metrics"] = None  # Whoever loads the model gets the task's own.
    model.rates.yields = False
    return schedule
