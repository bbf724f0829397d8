# Three language models of about 5M parameters on Wikipedia text (Merity et al. 2016; CC BY-SA).
task: language-model
data: wikitext2
tokenizer: {kind: word, size: 33280, min_examples: 1}  # all its words
budget: {epochs: 2}
training: {batch_tokens: 2048, validations: 2}
models:
  lstm: {architecture: rnn, cell: lstm, width: 320, dropout: 0.1, sampled_softmax: 400, training: {max_length: 64}}
  gpt: &gpt {architecture: gpt, preset: tiny, heads: 4, dropout: 0.1, attention_dropout: 0, sampled_softmax: 400}
  bert: {<<: *gpt, architecture: bert}
