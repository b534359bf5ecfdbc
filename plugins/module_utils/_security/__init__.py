"""TLS, SASL and Java properties files. Imported only when a connection needs them.

`Tls` wraps a socket, and a `Login` authenticates on it.
"""
