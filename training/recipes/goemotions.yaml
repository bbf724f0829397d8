# Which of 28 emotions a Reddit comment shows (Demszky et al. 2020; Apache 2.0).
task: multi-label
data: goemotions
budget: {epochs: 1}
training: {validations: 2}
models:
  bilstm: {architecture: rnn, cell: lstm}
  minilm:
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    pooling: mean  # as a plain BERT, with a random head
    freeze_embeddings: true
    training: {learning_rate: 3.0e-4, batch_tokens: 1024}
