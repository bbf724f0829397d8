# Six loads and the oil temperature of an electricity transformer, by the hour (Zhou et al. 2021; CC BY-ND 4.0).
task: forecast
data: etth1
forecast: {history: 96, horizon: 24, season: 24}
budget: {steps: 1000}
models:
  transformer: {architecture: transformer, layers: 2, width: 64, feed_forward: 128, patch: 12, apart: true}
  attention: &gru {architecture: rnn, cell: gru, width: 64, embedding_width: 64, dropout: 0.1, patch: 12, apart: true}
  no-attention: {<<: *gru, attention: none}
