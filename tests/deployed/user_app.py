"""A team's own CDK app that uses every option, checked by cdk-nag as it synthesizes."""

import sys

from aws_cdk import Acknowledgment, App, Duration, Stack, Validations
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk import aws_sns as sns
from cdk_nag import AwsSolutionsChecks

from tickgate_cdk import Tickgate

app = App(outdir=sys.argv[1], context={"aws:cdk:bundling-stacks": []})
Validations.of(app).add_plugins(AwsSolutionsChecks(app))
stack = Stack(app, "Team")
vpc = ec2.Vpc.from_vpc_attributes(
    stack,
    "Vpc",
    vpc_id="vpc-0abc1234",
    availability_zones=["a"],
    private_subnet_ids=["subnet-0abc1234"],
)

Tickgate(stack, "Plain")
full = Tickgate(
    stack,
    "Full",
    code="examples/app",
    jobs="jobs",
    requirements="examples/app/requirements.txt",
    memory_size=2048,
    environment={"STAGE": "test"},
    secrets={"TOKEN": secretsmanager.Secret.from_secret_name_v2(stack, "Token", "token")},
    vpc=vpc,
    allow_hosts=["hooks.internal"],
    max_concurrency=50,
    reserved_concurrency=10,
    warm_throughput=dynamodb.WarmThroughput(write_units_per_second=8000),
    alarm_topic=sns.Topic(stack, "Alarms", enforce_ssl=True),
    max_lateness=Duration.seconds(10),
    tenant_metrics=True,
    tracing=True,
)
full.grant_tenant_objects(s3.Bucket.from_bucket_name(stack, "Reports", "reports"))
full.grant_tenant_objects(
    s3.Bucket.from_bucket_name(stack, "In", "inbox"), prefix="/in/", write=False
)
full.grant_tenant_items(dynamodb.Table.from_table_name(stack, "Orders", "orders"))

# A careless grant, which must still not reach Tickgate's own resources.
careless = ["sqs:SendMessage", "lambda:InvokeFunction", "events:PutEvents", "dynamodb:Scan"]
full.job_role.add_to_policy(
    iam.PolicyStatement(actions=[*careless, "secretsmanager:GetSecretValue"], resources=["*"])
)
Validations.of(full.job_role).acknowledge(
    Acknowledgment(id="AwsSolutions-IAM5[Resource::*]", reason="It is what the tests are about.")
)
app.synth()
