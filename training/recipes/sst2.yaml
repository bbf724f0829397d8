# The sentiment of film reviews (Socher et al. 2013), scored on GLUE's development set.
# Validation is on 500 training sentences, whose sub-phrases are taken out of training.
task: classify
data: sst2
tokenizer: {kind: bpe, size: 8000}
metric: accuracy
budget: {steps: 1500}
models:
  bilstm: {architecture: rnn, cell: lstm}
  transformer: {architecture: transformer, preset: tiny, layers: 2}
  bert-tiny: {pretrained: google/bert_uncased_L-2_H-128_A-2}
  bert-base: {pretrained: google-bert/bert-base-uncased, budget: {steps: 200}}
  roberta-base: {pretrained: FacebookAI/roberta-base, budget: {steps: 200}}
