"""Attention Zoo's Keras library: build, fit, save and export attention models."""

import zoo_io  # noqa: F401 (it switches oneDNN on, so it must come before TensorFlow)

# isort: split
from zoo import data, layers, text
from zoo.architectures import (
    BertDecoder,
    BertEncoder,
    Decoded,
    Decoder,
    ElmoEncoder,
    Encoded,
    Encoder,
    GPTDecoder,
    HierarchicalEncoder,
    ModernBertEncoder,
    RNNDecoder,
    RNNEncoder,
    RobertaEncoder,
    T5Decoder,
    T5Encoder,
    TransformerDecoder,
    TransformerEncoder,
)
from zoo.data.fields import Field
from zoo.engine.distillation import SoftAnswer
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.engine.task import Task
from zoo.optimizers.schedule import Schedule
from zoo.registry import register_attention, register_decoder, register_encoder
from zoo.tasks.answer.answerer import QuestionAnswerer
from zoo.tasks.classify import Classifier
from zoo.tasks.embed import TextEmbedder
from zoo.tasks.encoding.options import WholeTextOptions
from zoo.tasks.encoding.readout import TextReadout
from zoo.tasks.encoding.task import EncoderTask
from zoo.tasks.encoding.text_encoder import TextEncoder
from zoo.tasks.ensemble import Ensemble
from zoo.tasks.forecast.forecaster import Forecaster
from zoo.tasks.generate_images import ImageGenerator
from zoo.tasks.language_model.model import LanguageModel
from zoo.tasks.multi_label.classifier import MultiLabelClassifier
from zoo.tasks.parse import Parser
from zoo.tasks.pretrain.pretrainer import Pretrainer
from zoo.tasks.registry import register_task
from zoo.tasks.regress import Regressor
from zoo.tasks.tag import Tagger
from zoo.tasks.translate.multi_source import MultiSourceTranslator
from zoo.tasks.translate.translator import Translator
from zoo_io.errors import InputError, RunError

__all__ = [
    "BertDecoder",
    "BertEncoder",
    "Classifier",
    "Decoded",
    "Decoder",
    "ElmoEncoder",
    "Encoded",
    "Encoder",
    "EncoderTask",
    "Ensemble",
    "Field",
    "Forecaster",
    "GPTDecoder",
    "HierarchicalEncoder",
    "ImageGenerator",
    "InputError",
    "LanguageModel",
    "Loss",
    "ModernBertEncoder",
    "MultiLabelClassifier",
    "MultiSourceTranslator",
    "Outcome",
    "OutputForm",
    "Parser",
    "Pretrainer",
    "QuestionAnswerer",
    "RNNDecoder",
    "RNNEncoder",
    "Regressor",
    "RobertaEncoder",
    "RunError",
    "Schedule",
    "SoftAnswer",
    "T5Decoder",
    "T5Encoder",
    "Tagger",
    "Task",
    "TextEmbedder",
    "TextEncoder",
    "TextReadout",
    "TransformerDecoder",
    "TransformerEncoder",
    "Translator",
    "WholeTextOptions",
    "data",
    "layers",
    "register_attention",
    "register_decoder",
    "register_encoder",
    "register_task",
    "text",
]
