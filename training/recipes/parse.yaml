# Constituency trees of biomedical articles (CRAFT, Verspoor et al. 2012; CC BY 3.0): sentences of up to 40 words.
task: parse
data: craft
tokenizer: {kind: bpe, size: 4000}
budget: {steps: 1000}
training: {batch_tokens: 2000, validations: 2}
models:
  gru: {architecture: rnn, cell: gru, width: 128, attention: dot, dropout: 0.1}
