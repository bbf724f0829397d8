"""Training one model within its budget, through `model.fit`."""

import dataclasses
import logging
import math
import sys
from typing import Any

from training.data.corpus import Corpus
from training.distributed.workers import Workers
from training.loop.display import Display
from training.loop.recorder import Recorder
from training.loop.supervisor import DivergedError, Supervisor
from training.loop.validation import validation
from training.recipe.schema import Training
from training.recipe.top_level import Shared
from training.store.checkpoints import training_state
from training.store.progress import Point, Progress, rank
from training.store.run import Run
from training.tasks.registry import TRAINING
from zoo.engine.replicas import is_chief
from zoo.engine.task import Task
from zoo.optimizers.named import OPTIMIZERS
from zoo.optimizers.schedule import FollowSchedule, Schedule
from zoo_io.errors import at_key

log = logging.getLogger(__name__)


def fit_run(
    model: Task,
    corpus: Corpus,
    shared: Shared,
    settings: Training,
    seed: int,
    workers: Workers,
    output: tuple[Run, Display] | None,
    spent: Point | None = None,
) -> None:
    """Train from the run's last checkpoint on, and save the weights that it should keep.

    Every worker calls this, and only the chief has an `output`. For a model that is trained
    already, `spent` has the `step` and `seconds` at which this run takes over; such a run never
    keeps weights that validate worse than the model's own.
    """
    schedule = compile_model(model, settings)
    with at_key("data.train"):
        batches = model.plan_batches(corpus.examples(), settings.batch_tokens)
    with at_key("data.valid"):
        validate = validation(model, corpus, settings.batch_tokens, str(shared.metric))

    starting_weights = model.get_weights() if spent and output else None
    recorder = Recorder(model, *output, settings.average) if output else None
    progress = Progress(**workers.from_chief(recorder and dataclasses.asdict(recorder.restored)))
    if spent and not progress.steps:
        workers.copy_from_chief(model.weights)
        start = spent | workers.from_chief(validate())
        progress = Progress(spent["step"], spent["seconds"], start=start)
        if recorder:
            recorder.load_last_weights()
    if progress.steps:
        workers.copy_from_chief(training_state(model))
    budget = shared.budget
    steps = budget.steps or math.ceil((budget.epochs or 0) * batches.per_epoch)
    supervisor = Supervisor(
        progress,
        settings,
        steps,
        budget.minutes,
        validate,
        workers,
        recorder,
        TRAINING[corpus.task].diverged_loss,
    )
    if recorder:
        recorder.display.start(progress, supervisor.share())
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

    last_weights = model.get_weights() if recorder else None
    kept = workers.from_chief(recorder and recorder.load_kept_weights(progress))
    if kept is None:
        workers.copy_from_chief(model.weights)
        kept = validate()
    if recorder:
        if progress.start and starting_weights and rank(kept) <= rank(progress.start):
            model.set_weights(starting_weights)
            kept = progress.start
        recorder.finish(progress, kept, last_weights)


def _fit(model: Task, batches: Any, schedule: Schedule, supervisor: Supervisor) -> None:
    with supervisor.signals:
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
            schedule=schedule,
            label_smoothing=settings.label_smoothing,
            accumulation_steps=passes,
        )
    return schedule
