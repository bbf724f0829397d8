"""The promises that every encoder, decoder and attention kind keeps, as checks to run on yours.

    zoo.testing.split_cpu()
    zoo.testing.check_contract(lambda: (zoo.RNNEncoder(), zoo.RNNDecoder(attention="mine")))

For one test each, call the members of `CHECKS` in the same way. Use small sizes: it is quicker.
"""

from zoo.testing.contract import CHECKS, check_contract, split_cpu

__all__ = ["CHECKS", "check_contract", "split_cpu"]
