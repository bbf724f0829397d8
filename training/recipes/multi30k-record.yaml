# The zoo's best Multi30k translator for a CPU, on the lower-cased, tokenised text that papers
# score (Elliott et al. 2016). The data is for non-commercial research and education.
task: translate
data: multi30k-tok-en-de
tokenizer: {kind: bpe, size: 6000}
budget: {steps: 6000}
training: {learning_rate: 0.005, batch_tokens: 2500, validations: 12, patience: null}
export: {beam: 5}
models:
  transformer:
    encoder: {architecture: transformer, layers: 4, width: 160, feed_forward: 480, dropout: 0.3}
    decoder: {architecture: transformer, layers: 3, width: 160, feed_forward: 480, dropout: 0.3}
