"""One Keras model for each task. Importing a task's module registers it."""

from zoo.tasks.answer.answerer import QuestionAnswerer
from zoo.tasks.classify import Classifier
from zoo.tasks.embed import TextEmbedder
from zoo.tasks.fill_mask import MaskFiller
from zoo.tasks.forecast.forecaster import Forecaster
from zoo.tasks.generate_images import ImageGenerator
from zoo.tasks.language_model.model import LanguageModel
from zoo.tasks.multi_label.classifier import MultiLabelClassifier
from zoo.tasks.parse import Parser
from zoo.tasks.pretrain.pretrainer import Pretrainer
from zoo.tasks.regress import Regressor
from zoo.tasks.tag import Tagger
from zoo.tasks.translate.translator import Translator

__all__ = [
    "Classifier",
    "Forecaster",
    "ImageGenerator",
    "LanguageModel",
    "MaskFiller",
    "MultiLabelClassifier",
    "Parser",
    "Pretrainer",
    "QuestionAnswerer",
    "Regressor",
    "Tagger",
    "TextEmbedder",
    "Translator",
]
