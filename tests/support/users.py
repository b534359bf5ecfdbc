"""Ordinary principals, lent to one test at a time."""

from __future__ import annotations

import hashlib
import random

from filelock import FileLock, Timeout

from .acls import Acl
from .client import Client

POOL = [f"user-{number:03}" for number in range(100)]


def password_of(name):
    """Long, so that Ansible's masking of it never hits anything else."""
    return hashlib.sha256(name.encode()).hexdigest()[:24]


class Login:
    """A PLAIN login on the SASL listener. Pass it as `cluster=` to act as that principal."""

    def __init__(self, cluster, name):
        self.name, self.password, self.principal = name, password_of(name), f"User:{name}"
        self.connection = {
            "bootstrap_servers": cluster.servers("SASL"),
            "security_protocol": "SASL_PLAINTEXT",
            "sasl_mechanism": "PLAIN",
            "sasl_username": name,
            "sasl_password": self.password,
        }
        self.client_config = {key.replace("_", "."): value for key, value in self.connection.items()}


class User(Login):
    """A principal without ACLs, which nobody else uses until `close`."""

    def __init__(self, cluster, admin=None):
        name, self._lock = _borrow(cluster)
        super().__init__(cluster, name)
        self._client = Client(cluster, admin)
        # The last borrower may have been killed.
        self.revoke()

    def grant(self, operations, topic=None, *, group=None, transactional_id=None, cluster=False, prefixed=False):
        """Allow operations (a list, or words such as "read describe_configs") on each resource named."""
        return self._add("allow", operations, topic, group, transactional_id, cluster, prefixed)

    def deny(self, operations, topic=None, *, group=None, transactional_id=None, cluster=False, prefixed=False):
        return self._add("deny", operations, topic, group, transactional_id, cluster, prefixed)

    def _add(self, permission, operations, topic, group, transactional_id, cluster, prefixed):
        pattern = "prefixed" if prefixed else "literal"
        resources = [
            (topic, "topic", pattern),
            (group, "group", pattern),
            (transactional_id, "transactional_id", pattern),
            (cluster and "kafka-cluster", "cluster", "literal"),
        ]
        operations = operations.split() if isinstance(operations, str) else operations
        self._client.add_acls(
            *(Acl(self.principal, name, *where, permission) for name in operations for where in resources if where[0])
        )
        return self

    def revoke(self):
        """Remove all of this principal's ACLs."""
        if self._client.cluster.settings.authorizer:
            self._client.remove_acls(*self._client.acls(principal=self.principal))

    def close(self):
        try:
            self.revoke()
        finally:
            self._lock.release()


def _borrow(cluster):
    for name in random.sample(POOL, len(POOL)):
        lock = FileLock(cluster.folder / f"{name}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        return name, lock
    raise RuntimeError(f"All {len(POOL)} users are lent out")
