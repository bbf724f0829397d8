# What the models of pretraining-objectives are worth in a later task.
task: classify
data: sst2
tokenizer: {kind: bpe, size: 4000}
metric: accuracy
budget: {steps: 2000}
training: {batch_tokens: 512, validations: 4}
models:
  # These three share an optimizer, so that they differ in nothing but their first weights.
  from-nothing:
    architecture: bert
    dropout: 0
    attention_dropout: 0
    training: &muon {optimizer: muon, learning_rate: 0.002}
  after-bert: {pretrained: out/pretraining-objectives/runs/bert/seed-1/model.keras, training: *muon}
  after-roberta: {pretrained: out/pretraining-objectives/runs/roberta/seed-1/model.keras, training: *muon}
  bert-tiny: {pretrained: google/bert_uncased_L-2_H-128_A-2}
  bert-tiny-continued: {pretrained: out/pretraining-objectives/runs/continued/seed-1/model.keras}
