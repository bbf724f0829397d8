# BERT's objective against RoBERTa's: the same encoder, text and steps. WikiText-2, CC BY-SA.
# Write it to out/pretraining-objectives, where pretraining-effect looks for its models.
task: pretrain
data: wikitext2
tokenizer: {kind: bpe, size: 4000}
budget: {steps: 6000}  # Fixed and fresh masks differ only from the second epoch on.
training: {max_length: 64, validations: 4}
models:
  bert: {architecture: bert, preset: tiny, dropout: 0, attention_dropout: 0, objective: bert}
  roberta: {architecture: bert, preset: tiny, dropout: 0, attention_dropout: 0, objective: roberta}
  continued: {pretrained: google/bert_uncased_L-2_H-128_A-2, objective: roberta}
