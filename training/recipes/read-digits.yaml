# A strip of four handwritten digits (LeCun, Cortes and Burges) and a generated instruction, such as "backwards".
task: translate
data: read-digits
tokenizer: {kind: word, size: 30}
metric: exact_match
budget: {epochs: 4}
training: {batch_tokens: 3584, validations: 4, max_length: 16}
models:
  both: &both
    encoder: {architecture: transformer, layers: 1, width: 64, feed_forward: 128, dropout: 0}
    decoder: {architecture: rnn, cell: gru, width: 96, embedding_width: 32, dropout: 0.1, attention: bilinear}
  image-only: {<<: *both, sources: [strip]}
  text-only: {<<: *both, sources: [instruction]}
