# An encoder learns to answer from XQuAD's English questions (Artetxe et al. 2020; CC BY-SA 4.0), which are split by article.
task: answer
data: xquad
budget: {epochs: 3}
models:
  minilm: {pretrained: sentence-transformers/all-MiniLM-L6-v2, training: {batch_tokens: 1500, validations: 3}}
  untrained: {pretrained: sentence-transformers/all-MiniLM-L6-v2, budget: {steps: 1}, training: {learning_rate: 1.0e-12, validations: 1}}
