"""The life of a deployment, in order: the real CDK CLI, and the Lambdas that it uploads."""

import json
import shutil
import sys
from datetime import UTC, datetime, timedelta

import jmespath
import pytest

from tests.deployed import emulator, tools
from tests.deployed.deployment import Deployment
from tests.deployed.emulator import ARCHITECTURE, PYTHON, eventually
from tickgate.base.tokens import new_token
from tickgate.records import Provision, Tenant
from tickgate.records.messages import Maintenance
from tickgate.store.codec import decode, encode, raw_key
from tickgate.store.item import Item

THIS_MACHINE = ("-c", f"python={PYTHON}", "-c", f"architecture={ARCHITECTURE}")
FUNCTIONS = ("Api", "Acquirer", "Executor", "Provisioner", "Lifecycle")
INVENTORY = {
    "apigatewayv2.get_apis": "Items[].Name",
    "cloudwatch.describe_alarms": "MetricAlarms[].AlarmName",
    "cloudwatch.list_dashboards": "DashboardEntries[].DashboardName",
    "dynamodb.list_tables": "TableNames",
    "events.list_event_buses": "EventBuses[].Name",
    "iam.list_roles": "Roles[].RoleName",
    "lambda.list_event_source_mappings": "EventSourceMappings[].EventSourceArn",
    "lambda.list_functions": "Functions[].FunctionName",
    "logs.describe_log_groups": "logGroups[].logGroupName",
    "scheduler.list_schedules": "Schedules[].Name",
    "secretsmanager.list_secrets": "SecretList[].Name",
    "sqs.list_queues": "QueueUrls",
}


def inventory(cloud):
    found = set()
    for call, names in INVENTORY.items():
        service, operation = call.split(".")
        reply = getattr(cloud.client(service), operation)()
        found |= {(service, name) for name in jmespath.search(names, reply) or []}
    return found


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    with emulator.running(tmp_path_factory.mktemp("ministack")) as cloud:
        cloud.cdk("bootstrap", "aws://000000000000/us-east-1", cwd=cloud.home)
        yield cloud


@pytest.fixture(scope="module")
def silo(cloud, tmp_path_factory):
    """A second deployment in the account, from a team's own app and an installed wheel."""
    home = tmp_path_factory.mktemp("silo")
    project = shutil.copytree(tools.HERE / "silo", home / "project")
    (project / ".env").write_text("PASSWORD=swordfish")
    tools.run("uv", "build", "--wheel", "--out-dir", home, tools.ROOT)
    tools.run("uv", "pip", "install", "--no-deps", "--target", home / "site", *home.glob("*.whl"))
    variables = {"PYTHONPATH": home / "site", "PYTHON": PYTHON, "ARCHITECTURE": ARCHITECTURE}
    outputs = cloud.deploy("--app", f"'{sys.executable}' app.py", cwd=project, **variables)
    assert outputs["ImportedFrom"].startswith(str(home / "site"))
    silo = Deployment(cloud, "Silo", outputs)
    silo.onboard("acme")
    return silo


@pytest.fixture(scope="module")
def before(cloud, silo):
    return inventory(cloud)


@pytest.fixture(scope="module")
def main(cloud, before):
    """What `cdk deploy` in this repository gives, with a dedicated and a pooled tenant."""
    main = Deployment(cloud, "Tickgate", cloud.deploy(*THIS_MACHINE))
    main.onboard("acme", limits={"concurrency": 2})
    main.onboard("globex", limits={"concurrency": 2}, queue="pooled")
    return main


def example_with(tmp_path, addition):
    """Arguments that deploy the example with more code at its end."""
    code = shutil.copytree(tools.ROOT / "examples/app", tmp_path / "app")
    with (code / "jobs.py").open("a") as file:
        file.write(addition)
    return (*THIS_MACHINE, "-c", f"code={code}")


def most_at_once(runs):
    attempts = [attempt for run in runs for attempt in run["attempts"]]
    spans = [
        [datetime.fromisoformat(a[k]) for k in ("started_at", "finished_at")] for a in attempts
    ]
    return max(sum(start <= instant < end for start, end in spans) for instant, _ in spans)


def outcomes(run):
    return [attempt["outcome"] for attempt in run["attempts"]]


def test_the_secret_holds_an_admin_key_that_opens_its_own_deployment_only(main, silo):
    assert main.key.isalnum()
    assert main.request("GET", "default").status == 200
    assert main.request("GET", "default", key=silo.key).status == 401


def make_busy(main, tenant):
    """Write what a round does after five minutes of steady work."""
    dynamodb, table = main.cloud.client("dynamodb"), main.settings["TICKGATE_TABLE"]
    pk, now = f"default#{tenant}", datetime.now(UTC)
    key = raw_key(Tenant.key_for(pk))
    record = decode(dynamodb.get_item(TableName=table, Key=key, ConsistentRead=True)["Item"])
    record.busy_until = now + timedelta(hours=2)
    for each in (record, Provision.reminder(pk, Provision.BUSY, now)):
        dynamodb.put_item(TableName=table, Item=encode(Item, each, new_token()).serialize())
    chore = Maintenance(pk=pk).model_dump_json()
    main.sqs.send_message(QueueUrl=main.settings["TICKGATE_PROVISION_QUEUE_URL"], MessageBody=chore)


def test_a_dedicated_tenant_has_a_queue_and_gets_a_mapping_when_it_is_busy(main):
    assert not main.mappings()
    make_busy(main, "acme")
    eventually(lambda: main.call("GET", "acme")["usage"]["own_queue"], within_s=120)
    (queue,), (mapping,) = main.dedicated_queues(), main.mappings().values()
    assert "acme" in queue
    assert mapping["FunctionArn"].endswith(f"{main.resource('ExecutorFunction')}:live")
    own, pooled = (
        main.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
        for url in (queue, main.settings["TICKGATE_POOLED_QUEUE_URL"])
    )
    assert own["VisibilityTimeout"] == pooled["VisibilityTimeout"]
    assert json.loads(own["RedrivePolicy"]) == json.loads(pooled["RedrivePolicy"])


@pytest.mark.parametrize("tenant", ["acme", "globex"])
def test_a_job_with_a_third_party_dependency_runs_within_the_tenants_limit(main, tenant):
    runs = [main.enqueue(tenant, "greet", {"seconds": 2}) for _ in range(6)]
    runs = [main.finished(run) for run in runs]
    assert [outcomes(run) for run in runs] == [["succeeded"]] * 6
    assert most_at_once(runs) == 2


def test_the_tick_alone_finds_a_trigger_whose_wake_was_lost(main):
    main.onboard("initech", queue="pooled")
    at = datetime.now(UTC) + timedelta(seconds=10)
    trigger = {"job": "greet", "data": {"name": "ada"}, "schedule": {"at": at.isoformat()}}
    main.call("PUT", "initech/triggers/once", trigger)
    main.sqs.purge_queue(QueueUrl=main.settings["TICKGATE_WAKE_QUEUE_URL"])
    assert datetime.now(UTC) < at

    (run,) = eventually(lambda: main.call("GET", "initech/runs")["items"], within_s=150)
    run = main.finished(run)
    assert outcomes(run) == ["succeeded"]
    assert datetime.fromisoformat(run["attempts"][0]["started_at"]) >= at - timedelta(
        milliseconds=1
    )
    assert main.request("GET", "default").json()["last_tick_at"]


def test_a_jobs_own_log_line_names_its_scheduler_tenant_trigger_and_run(main):
    def greeting():
        said = "Hello, Ada, from initech."
        return [record for record in main.log_records("Executor") if record.get("message") == said]

    (line,) = eventually(greeting)
    (run,) = main.call("GET", "initech/runs")["items"]
    named = [line[key] for key in ("scheduler", "tenant", "trigger", "run")]
    assert named == ["default", "initech", "once", run["id"]]


def test_a_plan_reaches_its_tenants_and_its_job_keeps_to_a_shared_limit(main):
    def ask(method, path, body=None):
        return main.answer(method, f"default/{path}", body)

    def put_plan(**triggers):
        job = {"target": {"type": "python", "job": "greet"}, "shared_limits": ["db"]}
        ask("PUT", "plans/pro", {"queue": "pooled", "jobs": {"query": job}, "triggers": triggers})

    ask("PUT", "shared-limits/db", {"concurrency": 1})
    put_plan(yearly={"job": "query", "schedule": {"every": "365d"}})
    for tenant in (tenants := ("hooli", "umbrella")):
        assert main.call("PUT", tenant, {"plan": "pro", "limits": {"concurrency": 0}})["plan"]
        main.call("POST", f"{tenant}/triggers/yearly/run")
    at = datetime.now(UTC).isoformat()
    put_plan(once={"job": "query", "schedule": {"at": at}, "data": {"seconds": 2}})
    eventually(lambda: ask("GET", "plans/pro")["rollout"]["state"] == "done")
    for tenant in tenants:
        (extra,) = main.call("GET", f"{tenant}/runs?trigger=yearly")["items"]
        assert extra["reason"] == "trigger_deleted"
        main.call("PATCH", tenant, {"limits": None})
    eventually(
        lambda: ask("GET", "plans/pro/triggers/once")["counts"]["succeeded"] == 2, within_s=120
    )
    runs = [main.call("GET", f"{tenant}/triggers/once")["last_run"] for tenant in tenants]
    assert most_at_once(runs) == 1


def test_the_functions_write_the_metrics_that_the_alarms_watch(cloud, main):
    def written():
        return {
            (group["Namespace"], metric["Name"], *((name, record[name]) for name in dimensions))
            for record in main.log_records("Acquirer") + main.log_records("Executor")
            for group in record.get("_aws", {}).get("CloudWatchMetrics", [])
            for metric in group["Metrics"]
            for dimensions in group["Dimensions"]
        }

    alarms = cloud.client("cloudwatch").describe_alarms(AlarmNamePrefix="Tickgate")["MetricAlarms"]
    watched = {
        (a["Namespace"], a["MetricName"], *((d["Name"], d["Value"]) for d in a["Dimensions"]))
        for a in alarms
        if a.get("Namespace") == "Tickgate" and a["MetricName"] != "Errors"
    }
    assert len(watched) == 3
    eventually(lambda: watched <= written())
    for _, name, *dimensions in written():
        own = [("shared_limit", "default/db")] if name.startswith("Shared") else []
        assert dimensions == [("deployment", main.prefix), *own]


def test_a_job_gets_its_secret_and_a_session_tagged_with_its_tenant_and_no_dotenv(cloud, silo):
    own = silo.finished(silo.enqueue("acme", "report"))
    assert own["state"] == "succeeded", own["attempts"][0]["error"]
    report = cloud.client("s3").get_object(Bucket=silo.outputs["Reports"], Key="report.json")
    seen = json.load(report["Body"])
    assert seen["token"] == silo.secret("Token")
    assert "silo_jobs.py" in seen["files"]
    assert ".env" not in seen["files"]

    silo.onboard("acme2", queue="pooled")
    other = silo.finished(silo.enqueue("acme2", "report"))
    assert "AccessDenied" in other["attempts"][0]["error"]


def test_a_failed_run_is_announced_on_the_bus(silo):
    run = silo.enqueue("acme", "give_up")

    def announcements():
        messages = silo.sqs.receive_message(QueueUrl=silo.outputs["Failures"]).get("Messages", [])
        details = [json.loads(message["Body"])["detail"] for message in messages]
        return [detail for detail in details if detail["run"] == run["id"]]

    (detail,) = eventually(announcements)
    assert (detail["tenant"], detail["job"], detail["reason"]) == ("acme", "give_up", "aborted")


def test_a_job_enqueues_others_on_both_kinds_of_scheduler_and_cannot_touch_keys(silo):
    assert silo.request("PUT", "timers", {"store": "transient"}).status < 300
    silo.call("PUT", "acme", {"queue": "pooled"}, scheduler="timers")
    parent = silo.finished(silo.enqueue("acme", "parent", {"amount": "1.10"}))
    assert outcomes(parent) == ["failed", "succeeded"], parent["attempts"]
    (child,) = silo.call("GET", "acme/runs?job=double")["items"]
    seen = {"child": child["id"], "key": "job", "tenant": "acme", "refused": "3"}
    assert parent["result"] == seen
    assert silo.finished(child)["result"] == "2.20"
    eventually(lambda: any("timers doubled 2.10" in line for line in silo.log_lines("Executor")))


def test_a_function_that_was_granted_a_client_calls_the_api_and_cannot_touch_keys(silo):
    event = json.dumps({"url": silo.loopback_url})
    reply = silo.lambda_.invoke(FunctionName=silo.outputs["Caller"], Payload=event)
    seen = {"key": "client", "tenant": "signed-up", "refused": "3"}
    assert json.load(reply["Payload"]) == seen | {"url": silo.outputs["SchedulerUrl"]}


def test_a_transient_timer_runs(main):
    assert main.request("PUT", "timers", {"store": "transient"}).status < 300
    main.call("PUT", "acme", {"queue": "pooled"}, scheduler="timers")
    main.call("POST", "acme/runs", {"job": "greet", "data": {"name": "bo"}}, scheduler="timers")
    eventually(lambda: any("Hello, Bo, from acme." in line for line in main.log_lines("Executor")))


def test_moving_between_tenancy_models_loses_nothing(main):
    others, runs = main.dedicated_queues(), []
    for queue in ("dedicated", "pooled", "dedicated"):
        main.call("PUT", "hooli", {"queue": queue, "limits": {"concurrency": 1}})
        runs += [main.enqueue("hooli", "greet", {"seconds": 0.5}) for _ in range(3)]
        eventually(lambda: main.call("GET", "hooli")["state"] == "active")
    assert [outcomes(main.finished(run, within_s=120)) for run in runs] == [["succeeded"]] * 9
    eventually(lambda: len(main.dedicated_queues() - others) == 1, within_s=120)


def test_a_deleted_tenant_is_erased_and_its_id_is_free_at_once(main):
    others = main.dedicated_queues(), main.mappings().keys()
    main.onboard("wonka")
    key = main.call("POST", "wonka/keys", {"role": "viewer"})["key"]
    main.finished(main.enqueue("wonka", "greet"))
    main.call("DELETE", "wonka")
    eventually(lambda: main.request("GET", "default/tenants/wonka").status == 404, within_s=150)
    assert (main.dedicated_queues(), main.mappings().keys()) == others

    main.onboard("wonka")
    assert main.call("GET", "wonka/runs")["items"] == []
    assert main.request("GET", "default/tenants/wonka", key=key).status == 401
    assert main.finished(main.enqueue("wonka", "greet"))["state"] == "succeeded"


def test_a_redeploy_loses_no_pending_work_and_mends_tenants_queues(cloud, main, tmp_path):
    changed = example_with(tmp_path, "\n@jobs.job('added')\ndef added(ctx): pass\n")
    cloud.cdk("synth", "--quiet", *changed)  # So that the build does not outlast the work.
    queue = next(each for each in main.dedicated_queues() if "wonka" in each)
    main.sqs.delete_queue(QueueUrl=queue)
    runs = [main.enqueue(t, "greet", {"seconds": 3}) for t in ("acme", "globex") for _ in range(30)]
    runs.append(main.enqueue("acme", "greet", delay="45s"))
    assert main.request("POST", "default/tenants/acme/runs", {"job": "added"}).status >= 400

    cloud.deploy(*changed)

    runs = [main.finished(run, within_s=180) for run in runs]
    assert {run["state"] for run in runs} == {"succeeded"}
    assert {outcomes(run).count("succeeded") for run in runs} == {1}
    stack = cloud.client("cloudformation").describe_stacks(StackName="Tickgate")["Stacks"][0]
    finishes = [datetime.fromisoformat(run["finished_at"]) for run in runs[:30]]
    assert min(finishes) < stack["LastUpdatedTime"] < max(finishes)
    eventually(lambda: queue in main.dedicated_queues())
    assert main.finished(main.enqueue("wonka", "added"))["state"] == "succeeded"


def test_code_that_does_not_import_fails_the_deploy_and_never_takes_a_run(cloud, main, tmp_path):
    broken = example_with(tmp_path, "\nimport left_out_of_requirements\n")
    failed = cloud.cdk("deploy", "--require-approval=never", *broken, check=False)
    assert failed.returncode
    assert "No module named 'left_out_of_requirements'" in failed.stderr
    stack = cloud.client("cloudformation").describe_stacks(StackName="Tickgate")["Stacks"][0]
    assert stack["StackStatus"] == "UPDATE_ROLLBACK_COMPLETE"
    assert outcomes(main.finished(main.enqueue("acme", "added"))) == ["succeeded"]


def test_no_function_was_refused_anything_or_left_a_dead_letter(main):
    # The broken deploy, and an emulator that stalls while it takes in a layer.
    expected = ("left_out_of_requirements", "ReadTimeoutError")
    for function in FUNCTIONS:
        assert main.log_lines(function)
        refusals = ("AccessDenied", "not authorized", '"level":"ERROR"')
        lines = [line for line in main.log_lines(function) if any(r in line for r in refusals)]
        assert not [line for line in lines if not any(cause in line for cause in expected)]
    assert not main.sqs.receive_message(QueueUrl=main.resource("QueuesDeadLetter")).get("Messages")


def test_destroy_leaves_only_the_table_and_does_not_touch_the_silo(cloud, before, main, silo):
    assert (len(main.dedicated_queues()), len(main.mappings())) == (3, 1)
    cloud.cdk("destroy", "--force", *THIS_MACHINE)
    assert inventory(cloud) == before | {("dynamodb", main.settings["TICKGATE_TABLE"])}
    assert silo.finished(silo.enqueue("acme", "give_up"))["reason"] == "aborted"
