# Names, learnt from Portuguese alone and scored on English and German too.
# Universal NER (Mayhew et al. 2024), CC BY-SA 4.0.
task: tag
data: uner-pt
budget: {steps: 300}
training: {validations: 1}
models:
  distilmbert: {pretrained: distilbert/distilbert-base-multilingual-cased, freeze_embeddings: true}
  bilstm: {architecture: rnn, cell: lstm}
