# Fine-tuning against frozen features, on English names (after Devlin et al. 2019, table 7).
# Universal NER (Mayhew et al. 2024), CC BY-SA 4.0.
task: tag
data: uner-en
budget: {steps: 300}
training: {batch_tokens: 512, validations: 1}
models:
  fine-tuned: {pretrained: &bert distilbert/distilbert-base-cased}
  layer-2: {pretrained: *bert, features: 2}
  last: {pretrained: *bert, features: last}
  last-four: {pretrained: *bert, features: last-four}
  mix: {pretrained: *bert, features: mix}
