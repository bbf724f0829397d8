# Parts of speech, learnt from English alone and scored on German and Spanish too (Pires et al. 2019).
# Universal Dependencies EWT and GSD, CC BY-SA 4.0.
task: tag
data: ud-pos
budget: {steps: 250}
training: {validations: 1}
models:
  # Tuning only the English words' vectors would pull them away from the other languages'.
  mbert: {pretrained: google-bert/bert-base-multilingual-cased, freeze_embeddings: true}
  distilmbert: {pretrained: distilbert/distilbert-base-multilingual-cased, freeze_embeddings: true}
