# From a table's numbers and categories to a report. Records and reports are synthetic; nothing is downloaded.
task: translate
data: weather
tokenizer: {kind: bpe, size: 480}
metric: exact_match  # A report that matches has every fact right.
budget: {steps: 900}
training: {learning_rate: 0.01, warmup_steps: 50, validations: 3, max_length: 96, label_smoothing: 0}
models:
  transformer: {architecture: transformer, width: 64, feed_forward: 128, dropout: 0, layers: 2}
