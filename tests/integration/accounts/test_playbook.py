from tests.support.users import Login

PASSWORD = "a-long-password-7c1e"


def test_a_service_is_onboarded_and_retired(kafka, client, playbook, tmp_path):
    name = client.name()
    variables = {"who": name, "file": str(tmp_path / "hmac"), "node": kafka.nodes[0]}
    run = playbook.ok(
        f"""
        - failsafe.kafka.kafka_user: {{name: "{{{{ who }}}}", password: {PASSWORD}}}
        - failsafe.kafka.kafka_user_info: {{name: "{{{{ who }}}}"}}
        - failsafe.kafka.kafka_quota: {{user: "{{{{ who }}}}", quotas: {{producer_byte_rate: 10MiB}}}}
        - failsafe.kafka.kafka_quota_info: {{user: "{{{{ who }}}}"}}
          register: limits
        - failsafe.kafka.kafka_quota: {{entries: "{{{{ limits.entries }}}}", state: absent}}
        - failsafe.kafka.kafka_delegation_token: {{owner: "{{{{ who }}}}", hmac_file: "{{{{ file }}}}"}}
        - failsafe.kafka.kafka_delegation_token_info: {{owner: "{{{{ who }}}}"}}
        - failsafe.kafka.kafka_delegation_token: {{owner: "{{{{ who }}}}", state: absent}}
        - failsafe.kafka.kafka_user: {{name: "{{{{ who }}}}", state: absent}}
        - failsafe.kafka.kafka_config:
            resource_type: broker
            name: "{{{{ node }}}}"
            config: {{log.retention.ms: -1}}
            sensitive_config: {{some.plugin.password: {PASSWORD}}}
          check_mode: true
        - failsafe.kafka.kafka_config_info: {{resource_type: broker, keys: log.retention.hours}}
        """,
        extra_vars=variables,
        cluster=Login(kafka, "admin"),
        args=["-vvv"],
    )
    assert [result["changed"] for result in run.results] == [bool(int(flag)) for flag in "10101101110"]
    assert "+producer_byte_rate: 10485760 (10 MiB/s)" in run.output
    assert "+log.retention.ms: -1 (forever)" in run.output
    assert run[10]["resources"][0]["config"] == {"log.retention.hours": "168"}
    assert PASSWORD not in run.output
    assert (tmp_path / "hmac").read_text() not in run.output
