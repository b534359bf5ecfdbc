"""Encryption of a whole storage. docs/internals/encryption.md describes the format.

`Keyring` holds the key files, which wrap one master key. `Cipher` encrypts names and contents with that key, and
`EncryptedStorage` does so for all that passes through it.
"""
