# The weekly share of US doctors' visits for influenza-like illness, 2002 to 2020 (US CDC; public domain).
task: forecast
data: influenza
forecast: {history: 10, horizon: 4, season: 52}
budget: {steps: 400}
training: {batch_tokens: 640}
models:
  transformer: {architecture: transformer, layers: 2, width: 32, feed_forward: 64}
  attention: &gru {architecture: rnn, cell: gru, width: 32, embedding_width: 16, dropout: 0.1, attention: additive}
  no-attention: {<<: *gru, attention: none}
