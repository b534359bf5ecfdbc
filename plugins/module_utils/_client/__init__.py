"""Connections to brokers, and the routing of requests.

`Settings` says how to connect, a `Cluster` holds the connections, and `send_sharded` routes, splits and retries.
"""
