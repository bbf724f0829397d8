# BERT's stack with a causal mask: one layer against twelve, with the norm before and after. WikiText-2, CC BY-SA.
task: language-model
data: wikitext2
tokenizer: {kind: bpe, size: 4000}
budget: {steps: 300}
training: {max_length: 64, validations: 1}
models:
  1-post: &bert {architecture: bert, preset: tiny, dropout: 0, attention_dropout: 0, layers: 1, norm: post}
  1-pre: {<<: *bert, norm: pre}
  12-post: {<<: *bert, layers: 12}
  12-pre: {<<: *bert, layers: 12, norm: pre}
