# Whether one sentence entails or contradicts another (Marelli et al. 2014; CC BY-NC-SA 3.0).
task: classify
data: sick
tokenizer: {kind: bpe, size: 2000}
metric: accuracy
budget: {epochs: 3}
training: {validations: 3}
models:
  bilstm: {architecture: rnn, cell: lstm}
  bert-tiny: {pretrained: google/bert_uncased_L-2_H-128_A-2}
