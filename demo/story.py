"""The demo's steps. Playbooks make the changes; confluent-kafka plays the shop's application, and checks each step."""

from __future__ import annotations

from typing import NamedTuple

from tests.support.client import Client

from .stage import Stage

DEV_TOPICS = ("dev.clicks", "dev.users")
GROUP = "billing"


class Orders(NamedTuple):
    """All that the topic is to its users. Offsets are not: a restore closes the gaps that transactions leave."""

    partitions: list
    records: list
    configs: dict
    acls: set
    unread: list

    @classmethod
    def read(cls, client: Client) -> Orders:
        records = client.read("orders")
        positions = client.committed(GROUP, "orders")
        return cls(
            client.partitions("orders"),
            [record.content for record in records],
            client.overrides("orders"),
            client.acls("orders"),
            [record.content for record in records if record.offset >= positions.get(record.partition, 0)],
        )


def take_orders(client: Client, numbers: range, **options: str) -> None:
    orders = [
        {"key": f"order-{n}", "value": f'{{"total": {n % 90}}}', "headers": [("source", b"app")]} for n in numbers
    ]
    client.produce("orders", orders, **options)


def create(stage: Stage, client: Client) -> None:
    stage.step("Create and fill topics")
    stage.play("demo/create.yml")
    take_orders(client, range(2, 102), transaction="abort")
    take_orders(client, range(2, 9001), transaction="commit", codec="zstd")
    client.commit(GROUP, "orders", {0: 1000, 1: 2000, 2: 3000})
    print(f"An application has aborted one transaction of orders and committed another. The group {GROUP} is part-way.")
    stage.confirm("orders has 9,000 committed records", len(client.read("orders")) == 9000)


def protect(stage: Stage, client: Client) -> None:
    stage.step("Protect payments")
    stage.play("failsafe.kafka.protect", protect_topics="payments")
    stage.step("Try to delete it: this task must fail, even for a super user")
    stage.play("demo/mistake.yml", refused=True)
    stage.confirm("payments still has its record", client.exists("payments") and client.count("payments") == 1)


def truncate(stage: Stage, client: Client) -> None:
    choice = {"truncate_cluster_id": stage.cluster_id, "truncate_pattern": "dev.*", "truncate_force": "true"}
    stage.step("Dry-run emptying the dev topics, of which dev.users is compacted")
    stage.play("failsafe.kafka.truncate", "--check", **choice)
    stage.confirm("the dry run deleted nothing", [client.count(topic) for topic in DEV_TOPICS] == [2, 1])
    stage.step("Empty them")
    stage.play("failsafe.kafka.truncate", **choice, truncate_execute="true")
    stage.confirm("the dev topics are empty", not any(client.read(topic) for topic in DEV_TOPICS))
    stage.confirm("dev.users is still compacted", client.overrides("dev.users") == {"cleanup.policy": "compact"})


def back_up(stage: Stage, client: Client) -> None:
    stage.step("Take the nightly backup")
    stage.play("failsafe.kafka.backup", backup_storage=stage.backups, backup_topics="orders")
    take_orders(client, range(9001, 10001), codec="lz4")
    print("The application has written 1,000 more orders, which that backup lacks.")


def delete_and_restore(stage: Stage, client: Client) -> None:
    before = Orders.read(client)
    stage.step("Delete orders, with backup_to as the undo")
    stage.play("demo/delete.yml", backups=stage.backups)
    print("That count includes the aborted records and the transactions' markers, which no reader is given.")
    gone = not (client.exists("orders") or client.acls("orders") or client.committed(GROUP, "orders"))
    stage.confirm("the topic, its ACLs and the group's positions are gone", gone)

    stage.step("Restore it")
    backup = {"restore_storage": stage.backups, "restore_backup_id": "latest", "restore_topics": "orders"}
    stage.play("failsafe.kafka.restore", **backup, restore_execute="true")

    stage.step("Compare it with what was deleted")
    after = Orders.read(client)
    stage.confirm(f"all {len(before.partitions)} partitions are back", after.partitions == before.partitions)
    stage.confirm(
        f"all {len(before.records):,} records are back, with partition, order, key, value, headers and timestamp",
        after.records == before.records,
    )
    stage.confirm(f"the configs are back ({', '.join(sorted(before.configs))})", after.configs == before.configs)
    stage.confirm(f"its {len(before.acls)} ACLs are back", after.acls == before.acls)
    stage.confirm(
        f"the group {GROUP} has the same {len(before.unread):,} records left to read", after.unread == before.unread
    )


def tell(stage: Stage, client: Client) -> None:
    for chapter in (create, protect, truncate, back_up, delete_and_restore):
        chapter(stage, client)
