"""Scoring generated images. An answer is what a small classifier, the judge, makes of an image."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from savedmodels.metrics.base import ERRORS, POINTS, Metric, Scorer
from savedmodels.metrics.images import Frechet, Rarest, Sure, probabilities_of
from savedmodels.report.task_report import TaskReport
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.prediction_job import PredictionJob
from savedmodels.systems import ATTENTION_EXAMPLES, SHOWN_IMAGES, Output, TestSet
from savedmodels.tasks.base import Details, TaskScoring
from savedmodels.tasks.generate_images import pictures
from savedmodels.tasks.generate_images.prediction import predict_images
from savedmodels.tasks.generate_images.references import RealImages, read_real_images
from zoo_io.documents.translations import TRANSLATIONS
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.tables.cells import Example
from zoo_io.tables.table import TABLES, suffix


class ImagesReport(TaskReport):
    speed_heading = "Images/s"

    def attention_view(self, test: RealImages) -> None:
        return None


class GenerateImagesScoring(TaskScoring[RealImages]):
    name = "generate-images"
    metrics = (
        Metric("frechet", "Fréchet distance", ERRORS, capitalised=True),
        Metric("sure", "Sure, %", POINTS),
        Metric("rarest", "Rarest label, %", POINTS),
    )
    report = ImagesReport(Path(__file__).with_name("report.html"), pictures)
    unit = "images"
    needs_the_model = True

    def read_test(self, files: EvaluationFiles) -> tuple[TestSet, Sequence[Example]]:
        files.refuse_references()
        test = read_real_images(Path(files.test), files.descriptions)
        return test, test.examples()

    def answer(self, model: Exported, test: RealImages) -> Output:
        return Output([], images=model.run("serving_default", seed=test.seeds)["image"])

    def with_exhibits(self, model: Exported, test: RealImages, output: Output) -> Output:
        """The judge is asked only now, so that its time does not count as the model's."""
        assert output.images is not None
        seeds = test.seeds[:ATTENTION_EXAMPLES]
        found = model.run("attention", seed=seeds) if model.offers("attention") else {}
        return Output(
            test.judge.lines(output.images),
            images=output.images[:SHOWN_IMAGES],
            attention=AttentionMaps.from_signature(found),
        )

    def scorers(
        self,
        references: Sequence[str],
        outputs: Iterable[str] = (),
        more: Sequence[Sequence[str]] = (),
    ) -> dict[str, Scorer]:
        found: dict[str, Scorer] = {"frechet": Frechet(references)}
        is_labelled = probabilities_of(references[:1]).size
        return found | {"sure": Sure(), "rarest": Rarest()} if is_labelled else found

    def details(self, test: RealImages, output: Output) -> Details:
        return {"shares": test.shares(output.lines)}

    def predict(self, job: PredictionJob) -> Iterator[bytes]:
        is_other_file = suffix(job.file) in (*TABLES, *TRANSLATIONS)
        if is_other_file or job.given_columns or job.align or job.settings.languages:
            raise InputError("a model of images reads lines of seeds, and takes only --images.")
        return job.answer_lines(functools.partial(predict_images, folder=job.images))
