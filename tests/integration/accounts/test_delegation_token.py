import pytest

from tests.support.hooks import SignalAtWrite
from tests.support.users import Login
from tests.support.waiting import eventually

TOKEN, INFO = "kafka_delegation_token", "kafka_delegation_token_info"


@pytest.fixture
def admin(kafka):
    return Login(kafka, "admin")


@pytest.fixture
def owner(client, run_module, admin):
    name = client.name()
    yield name
    run_module.ok(TOKEN, {"owner": name, "state": "absent"}, cluster=admin)


@pytest.mark.core
@pytest.mark.min_kafka("3.3")
def test_a_token_logs_in_until_it_is_expired(kafka, admin, run_module, converges, owner, tmp_path):
    file = tmp_path / "hmac"
    made = converges(TOKEN, {"owner": owner, "renewers": ["bob", "admin"], "hmac_file": str(file)}, cluster=admin)
    assert file.stat().st_mode & 0o777 == 0o600
    login = {
        **admin.connection,
        "sasl_mechanism": "SCRAM-SHA-256",
        "sasl_username": made["token_id"],
        "sasl_password": file.read_text(),
        "sasl_token_auth": True,
    }
    run_module.fail(INFO, login, match="and not with a token")
    found = run_module.ok(INFO, {"owner": owner}, cluster=admin)
    assert found["tokens"] == made["tokens"]
    assert [(each["owner"], each["requester"], each["renewers"]) for each in found["tokens"]] == [
        (f"User:{owner}", "User:admin", ["User:admin", "User:bob"])
    ]
    gone = converges(TOKEN, {"token_id": made["token_id"], "state": "absent"}, cluster=admin)
    run_module.fail(INFO, login, match="refused the SCRAM-SHA-256 login")
    assert file.read_text()[:20] not in str([made, found, gone])


def test_a_rerun_after_a_kill_hands_over_the_same_token(admin, run_module, converges, owner, tmp_path):
    task = {"owner": owner, "hmac_file": str(tmp_path / "hmac")}
    assert run_module(TOKEN, task, cluster=admin, hook=SignalAtWrite(1, when="after"))["killed"]
    eventually(lambda: run_module.ok(INFO, {"owner": owner}, cluster=admin)["tokens"])
    assert converges(TOKEN, task, cluster=admin)["writes"] == 0
    assert len((tmp_path / "hmac").read_text()) == 88
    assert len(run_module.ok(INFO, {"owner": owner}, cluster=admin)["tokens"]) == 1


def test_renews_what_would_expire_and_replaces_what_cannot_last(admin, run_module, converges, owner):
    short = converges(TOKEN, {"owner": owner, "max_lifetime": "1h"}, cluster=admin)["token_id"]
    run_module.fail(TOKEN, {"token_id": short, "min_validity": "2h"}, cluster=admin, match="ends for good")
    (longer,) = converges(TOKEN, {"owner": owner, "min_validity": "2h"}, cluster=admin)["tokens"]
    assert longer["token_id"] != short
    # The broker grants a day at a time, so any token is short of this by now.
    renewal = run_module.ok(TOKEN, {"owner": owner, "min_validity": "23h59m59s999ms"}, cluster=admin)
    assert renewal["msg"] == f"Done: renew delegation token {longer['token_id']}"
    (renewed,) = run_module.ok(INFO, {"token_id": longer["token_id"]}, cluster=admin)["tokens"]
    assert renewed["expires_at"] > longer["expires_at"]
    run_module.fail(TOKEN, {"owner": owner, "min_validity": "2d"}, cluster=admin, match="must be under 1d")


@pytest.mark.core
@pytest.mark.min_kafka("3.3")
def test_deleting_a_user_tells_of_the_tokens_that_still_log_in(admin, run_module, owner):
    run_module.ok("kafka_user", {"name": owner, "password": "a-long-password"}, cluster=admin)
    run_module.ok(TOKEN, {"owner": owner}, cluster=admin)
    delete = {"name": owner, "state": "absent"}
    (warning,) = run_module.ok("kafka_user", delete, cluster=admin)["warnings"]
    assert f"tokens of {owner} log in" in warning
    run_module.ok(TOKEN, {"owner": owner, "state": "absent"}, cluster=admin)
    assert run_module.ok("kafka_user", delete, cluster=admin)["warnings"] == []


def test_an_ordinary_user_keeps_tokens_of_its_own(user, admin, run_module, converges):
    caller = user()
    tokens = [{"renewers": []}, {"renewers": ["User:a", "b"]}]
    plan = run_module.ok(TOKEN, {"tokens": tokens[:1]}, cluster=caller, check=True)["plan"]
    assert len(run_module.ok(TOKEN, {"tokens": tokens, "approved_plan": plan}, cluster=caller)["tokens"]) == 1
    assert len(converges(TOKEN, {"tokens": tokens}, cluster=caller)["tokens"]) == 2
    revoke = {"owner": caller.name, "state": "absent"}
    for check in (True, False):
        run_module.fail(TOKEN, revoke, cluster=admin, check=check, match="only its owner")
    assert converges(TOKEN, revoke, cluster=caller)["writes"] == 2


def test_the_diff_tells_of_a_token_that_the_caller_could_not_revoke(admin, run_module, owner):
    result = run_module.ok(TOKEN, {"owner": owner, "renewers": "bob"}, cluster=admin, check=True)
    assert "neither to renew nor to expire" in result["diff"][0]["after"]
    assert (result["changed"], result["token_id"]) == (True, None)


def test_a_token_that_the_caller_cannot_see_is_not_absent(admin, user, run_module, owner):
    token_id = run_module.ok(TOKEN, {"owner": owner}, cluster=admin)["token_id"]
    for task in ({"token_id": token_id}, {"owner": owner}):
        run_module.fail(TOKEN, {**task, "state": "absent"}, cluster=user(), match="[unverified]")
        assert [run_module.ok(INFO, task, cluster=each)["complete"] for each in (user(), admin)] == [False, True]


def test_check_mode_foresees_a_missing_right(user, run_module, owner):
    caller = user().grant("describe describe_configs", cluster=True)
    for check in (True, False):
        run_module.fail(TOKEN, {"owner": owner}, cluster=caller, check=check, match="create_tokens on user")


def test_explains_what_stands_in_the_way(admin, run_module, owner, tmp_path):
    run_module.fail(INFO, {}, match="only after a login")
    run_module.fail(TOKEN, {"state": "absent"}, match="needs token_id")
    nowhere = {"owner": owner, "hmac_file": str(tmp_path / "missing" / "hmac")}
    assert run_module.fail(TOKEN, nowhere, cluster=admin, match="Create it first")["writes"] == 0
