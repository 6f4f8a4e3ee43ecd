"""A deployed stack, seen from outside: through API Gateway and AWS's own APIs."""

import json
from urllib.parse import urlsplit
from uuid import uuid4

from tests.deployed.emulator import eventually

FINAL = ("succeeded", "failed", "cancelled", "skipped")


class Deployment:
    def __init__(self, cloud, stack, outputs):
        self.cloud, self.stack, self.outputs = cloud, stack, outputs
        self.sqs, self.lambda_ = cloud.client("sqs"), cloud.client("lambda")
        self.key = self.secret("SchedulerAdminSecret")
        api = self.lambda_.get_function_configuration(FunctionName=self.resource("ApiFunction"))
        self.settings = api["Environment"]["Variables"]
        self.prefix = self.settings["TICKGATE_QUEUE_PREFIX"]

    def secret(self, output):
        secrets = self.cloud.client("secretsmanager")
        return secrets.get_secret_value(SecretId=self.outputs[output])["SecretString"]

    def resource(self, name):
        """The physical id of the construct's resource with the shortest id that starts so."""
        stack = self.cloud.client("cloudformation").list_stack_resources(StackName=self.stack)
        ids = {
            r["LogicalResourceId"]: r["PhysicalResourceId"] for r in stack["StackResourceSummaries"]
        }
        return ids[min((id for id in ids if id.startswith(f"Scheduler{name}")), key=len)]

    @property
    def loopback_url(self):
        """The API's, for a client that cannot name another host in its requests."""
        api_id = urlsplit(self.outputs["SchedulerUrl"]).hostname.partition(".")[0]
        return f"{self.cloud.url}/_aws/execute-api/{api_id}/$default"

    def request(self, method, path, body=None, key=None):
        """To the emulator's own address, whatever host the stack's output names."""
        api_id = urlsplit(self.outputs["SchedulerUrl"]).hostname.partition(".")[0]
        headers = {
            "Host": f"{api_id}.execute-api.localhost:{self.cloud.port}",
            "Authorization": f"Bearer {key or self.key}",
        }
        url = f"{self.cloud.url}/v1/schedulers/{path}".removesuffix("/")
        return self.cloud.http.request(method, url, json=body, headers=headers)

    def call(self, method, path, body=None, *, scheduler="default"):
        return self.answer(method, f"{scheduler}/tenants/{path}", body)

    def answer(self, method, path, body=None):
        def answered():
            """503 means "try again", and a busy emulator causes it."""
            reply = self.request(method, path, body)
            return reply.status != 503 and reply

        reply = eventually(answered)
        assert reply.status < 300, reply.data
        return reply.json()

    def onboard(self, tenant, **spec):
        self.call("PUT", tenant, spec)
        eventually(lambda: self.call("GET", tenant)["state"] == "active")

    def enqueue(self, tenant, job, data=None, **options):
        request = {"job": job, "data": data or {}, "key": str(uuid4())} | options
        return self.call("POST", f"{tenant}/runs", request)

    def finished(self, run, *, within_s=60):
        def read():
            now = self.call("GET", f"{run['tenant']}/runs/{run['id']}")
            return now["state"] in FINAL and now

        return eventually(read, within_s=within_s)

    def dedicated_queues(self):
        return set(self.sqs.list_queues(QueueNamePrefix=f"{self.prefix}-").get("QueueUrls", []))

    def mappings(self):
        """Those of dedicated queues, by the queue's name."""
        everyones = self.lambda_.list_event_source_mappings()["EventSourceMappings"]
        by_name = {each["EventSourceArn"].rpartition(":")[2]: each for each in everyones}
        return {name: each for name, each in by_name.items() if name.startswith(f"{self.prefix}-")}

    def log_lines(self, function):
        pages = self.cloud.client("logs").get_paginator("filter_log_events")
        found = pages.paginate(logGroupName=self.resource(f"{function}Logs")).search("events[]")
        return [line for event in found for line in event["message"].splitlines()]

    def log_records(self, function):
        return [json.loads(line) for line in self.log_lines(function) if line.startswith("{")]
