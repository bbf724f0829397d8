"""Devices, `tf.distribute` strategies, and what workers tell one another."""
