# Words, then sentences, on synthetic reviews in which one sentence decides the label. Nothing is downloaded.
task: classify
data: reviews
tokenizer: {kind: bpe, size: 500}
metric: accuracy
budget: {steps: 400}
training: {validations: 4}
models:
  hierarchical: {architecture: hierarchical, width: 64, embedding_width: 32}
  flat: {architecture: rnn, cell: gru, width: 64, embedding_width: 32}
