# One change at a time in a small Transformer, on English to German image captions (Elliott et al. 2016; non-commercial).
task: translate
data: multi30k-en-de
tokenizer: {kind: bpe, size: 3000}
budget: {epochs: 3}
training: {validations: 1}
models:
  base:
    {architecture: transformer, layers: 2, width: 64, heads: 4, feed_forward: 256, dropout: 0,
     vary: {heads: [1], positions: [learned]}}
