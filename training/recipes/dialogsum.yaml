# Summaries of dialogues (Chen et al. 2021; non-commercial), learnt from the 500 of its `dev` file. The test file has three for each.
task: summarize
data: dialogsum
budget: {steps: 160}
models:
  flan-t5:
    pretrained: google/flan-t5-small
    prefix: "summarize: "
    training: {batch_tokens: 1500, max_length: 512, validations: 2}
