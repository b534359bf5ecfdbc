"""Kafka's record batch format and its compression codecs.

A `Batch` is read from its header alone. A `Record` needs the batch to be decompressed.
"""
