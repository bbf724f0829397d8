"""Running and scoring models that mark a question's answer in its context."""
