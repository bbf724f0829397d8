# Dates as people write them, in seven languages, to ISO dates. Nothing is downloaded.
task: translate
data: dates
tokenizer: {kind: character}
metric: exact_match
budget: {steps: 300}
training: {batch_tokens: 1000, learning_rate: 0.01, warmup_steps: 30, validations: 4, max_length: 48}
models:
  no-attention: {architecture: rnn, cell: gru, attention: none, width: 64, embedding_width: 32, dropout: 0}
  additive: {architecture: rnn, cell: gru, attention: additive, width: 64, embedding_width: 32, dropout: 0}
  transformer:
    {architecture: transformer, width: 64, feed_forward: 128, dropout: 0, encoder: {layers: 2}, decoder: {layers: 1}}
