"""One file for each family of Kafka's API. Its functions take a `Cluster`, and return the types of `_model`.

A bulk request returns an `ItemResult` for each item.
"""
