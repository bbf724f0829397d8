# English to German image captions (Elliott et al. 2016), scored on the 2016 test set.
# The data is downloaded on first use; it is for non-commercial research and education.
task: translate
data: multi30k-en-de
tokenizer: {kind: bpe, size: 4000}
budget: {epochs: 6}
models:
  transformer:
    architecture: transformer
    preset: tiny
    training: {learning_rate: 0.006, batch_tokens: 1000}
  additive: {architecture: rnn, cell: gru, width: 192, attention: additive}
  bilinear: {architecture: rnn, cell: gru, width: 192, attention: bilinear}
  no-attention: {architecture: rnn, cell: gru, width: 192, attention: none}
