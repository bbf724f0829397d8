# The base Transformer of Vaswani et al. (2017), English to German, on your own copy of WMT 2014:
# plain or compressed lines in ./wmt14-en-de. Use --set data=… for other places.
task: translate
data:
  train: {source: wmt14-en-de/train*.en*, target: wmt14-en-de/train*.de*}
  valid: {source: wmt14-en-de/newstest2013.en*, target: wmt14-en-de/newstest2013.de*}
  test: {source: wmt14-en-de/newstest2014.en*, target: wmt14-en-de/newstest2014.de*}
tokenizer: {kind: bpe, size: 37000}
budget: {steps: 100000}
training: {preset: paper, batch_tokens: 25000, micro_batch_tokens: 3200}
export: {beam: 4, length_penalty: 0.6}
models:
  transformer: {architecture: transformer, preset: base}
