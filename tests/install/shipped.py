"""The shipped playbooks and their AWX surveys."""

from __future__ import annotations

import yaml

from tests.support.environment import ROOT

PLAYBOOKS = sorted(path.stem for path in (ROOT / "playbooks").glob("*.yml"))


def survey(playbook):
    return yaml.safe_load((ROOT / "awx" / "surveys" / f"{playbook}.yml").read_text())


def survey_answers(playbook, answers):
    """What AWX passes to the job: the answers, and for every other question its default, even a blank one."""
    questions = {question["variable"]: question for question in survey(playbook)["spec"]}
    assert answers.keys() <= questions.keys()
    return {name: answers[name] if name in answers else question["default"] for name, question in questions.items()}


def use_every_playbook(play, client, folder):
    """`play(name, **answers)` runs one and returns its output. Every answer is text, as a survey gives it."""
    kept, first, second = (client.create_topic(client.name(label)) for label in ("kept", "first", "second"))
    for topic in (kept, first, second):
        client.produce(topic, 3)
    records, storage, both = client.read(first), str(folder / "backups"), f"{first}\r\n{second}\r\n"

    play("protect", protect_topics=kept)
    assert ("User:*", "delete", "deny") in {(acl.principal, acl.operation, acl.permission) for acl in client.acls(kept)}

    assert kept in play("audit", audit_topics=kept)

    play("export", export_path=str(folder / "exported.yml"), export_topics=both)
    exported = yaml.load((folder / "exported.yml").read_text(), yaml.BaseLoader)
    assert [topic["name"] for topic in exported["kafka_topics"]] == [first, second]

    play("backup", backup_storage=storage, backup_topics=f"{first}, {second}", backup_keep_last="2")
    play("truncate", truncate_cluster_id=client.cluster.cluster_id, truncate_topics=both, truncate_execute="true")
    assert [client.count(topic) for topic in (kept, first, second)] == [3, 0, 0]

    play("restore", restore_storage=storage, restore_backup_id="latest", restore_topics=both, restore_execute="true")
    assert [record.content for record in client.read(first)] == [record.content for record in records]

    assert "records: 3" in play("drill", drill_storage=storage, drill_topics=first, drill_execute="true")

    plan = play("decommission", decommission_topics=second, decommission_backup_to=storage, decommission_idle="off")
    assert f"delete topic {second}" in plan
    assert {topic for topic in client.topics() if client.prefix in topic} == {kept, first, second}
