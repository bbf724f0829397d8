# A Transformer and a GRU with the same minutes, on English to German image captions (Elliott et al. 2016; non-commercial).
task: translate
data: multi30k-en-de
tokenizer: {kind: bpe, size: 3000}
budget: {minutes: 2}
training: {validations: 1}
models:
  transformer: {architecture: transformer, layers: 2, width: 64, heads: 4, feed_forward: 256, dropout: 0}
  gru: {architecture: rnn, cell: gru, width: 96, embedding_width: 64, dropout: 0.1, attention: additive}
