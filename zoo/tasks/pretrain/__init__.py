"""The `pretrain` task: training a masked language model."""
