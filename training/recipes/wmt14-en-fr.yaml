# The big Transformer of Vaswani et al. (2017), English to French, on your own copy of WMT 2014:
# plain or compressed lines in ./wmt14-en-fr. Use --set data=… for other places.
task: translate
data:
  train: {source: wmt14-en-fr/train*.en*, target: wmt14-en-fr/train*.fr*}
  valid: {source: wmt14-en-fr/newstest2013.en*, target: wmt14-en-fr/newstest2013.fr*}
  test: {source: wmt14-en-fr/newstest2014.en*, target: wmt14-en-fr/newstest2014.fr*}
tokenizer: {kind: wordpiece, size: 32000}
budget: {steps: 300000}
# The paper averages the last 20 checkpoints, which came every ten minutes of 3.5 days.
training: {preset: paper, batch_tokens: 25000, micro_batch_tokens: 3200, validations: 504, average: 20}
export: {beam: 4, length_penalty: 0.6}
models:
  transformer: {architecture: transformer, preset: big, dropout: 0.1}
