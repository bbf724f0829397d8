# Rotary positions, RMS norm and a gated feed-forward layer, against the block of Vaswani et al., on English to German image
# captions (Elliott et al. 2016; non-commercial). The gated layer is narrower, so that both have as many weights.
task: translate
data: multi30k-en-de
tokenizer: {kind: bpe, size: 4000}
budget: {epochs: 2}
seeds: [1, 2, 3]
training: {learning_rate: 0.006, batch_tokens: 1000, validations: 1}
models:
  paper: {architecture: transformer, preset: tiny}
  modern: {architecture: transformer, preset: tiny-modern}
