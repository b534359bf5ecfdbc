"""Kafka's requests and replies as bytes, and its error codes.

An `Api` names a request and its versions. An `ItemResult` is the broker's answer for one item.
"""
