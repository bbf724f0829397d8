"""The `zoo` command. Each command imports TensorFlow only when it runs, so `--help` is quick."""
