# How similar two sentences are, from 0 to 5 (Cer et al. 2017).
task: regress
data: stsb
metric: spearman
budget: {epochs: 3}
training: {validations: 3}
models:
  bilstm: {architecture: rnn, cell: lstm}
  minilm:
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    pooling: mean  # as a plain BERT, with a random head
    freeze_embeddings: true
    training: {learning_rate: 1.0e-4, batch_tokens: 1024}
