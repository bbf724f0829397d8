# A pretrained translator against two from scratch, on 2,000 English to German image captions (Elliott et al. 2016; non-commercial).
task: translate
data: multi30k-2000-en-de
tokenizer: {kind: bpe, size: 2000}
budget: {steps: 1200}
models:
  t5:
    pretrained: google-t5/t5-small
    prefix: "translate English to German: "
    budget: {steps: 400}
    training: {validations: 2}
  transformer: {architecture: transformer, preset: tiny, dropout: 0.2}
  gru: {architecture: rnn, cell: gru, attention: additive}
