"""The `language-model` task: predicting the next token of running text."""
