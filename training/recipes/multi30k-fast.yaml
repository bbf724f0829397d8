# A student of `multi30k`'s Transformer that translates over twice as fast. It has one decoder
# layer (Kasai et al. 2021), learns from its teacher's translations (Kim and Rush 2016), and then
# needs no beam. The data (Elliott et al. 2016) is for non-commercial research and education.
task: translate
data: multi30k-en-de
tokenizer: {kind: bpe, size: 4000}
budget: {epochs: 6}
training: {learning_rate: 0.006, batch_tokens: 1000}
models:
  transformer: {architecture: transformer, preset: tiny}
  student:
    teacher: transformer
    encoder: {architecture: transformer, preset: tiny}
    decoder: {architecture: transformer, preset: tiny, layers: 1}
    beam: 1
    budget: {epochs: 16}
