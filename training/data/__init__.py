"""A recipe's data: the corpus, its splits, and the catalogue of data sets."""
