# Every kind of attention in one GRU translator, on English to German image captions (Elliott et al. 2016).
# The data is downloaded on first use; it is for non-commercial research and education.
task: translate
data: multi30k-en-de
tokenizer: {kind: bpe, size: 3000}
budget: {epochs: 4}
training: {batch_tokens: 2000, validations: 1}
models:
  none: &gru {architecture: rnn, cell: gru, width: 96, embedding_width: 64, dropout: 0.1, attention: none}
  additive: {<<: *gru, attention: additive}
  dot: {<<: *gru, attention: dot}
  bilinear: {<<: *gru, attention: bilinear}
  multi-head: {<<: *gru, attention: multi-head}
  location: {<<: *gru, attention: location}
  location-aware: {<<: *gru, attention: location-aware}
  local-monotonic: {<<: *gru, attention: local-monotonic}
  local-predictive: {<<: *gru, attention: local-predictive}
  hard: {<<: *gru, attention: hard}
  hard-sampling: {<<: *gru, attention: hard, attention_options: {estimator: sampling}}
