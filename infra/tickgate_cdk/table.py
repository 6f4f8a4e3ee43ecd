"""The table, as `tickgate.store.item.Item` describes it."""

from typing import Any

from aws_cdk import RemovalPolicy
from aws_cdk import aws_dynamodb as dynamodb
from constructs import Construct

from tickgate.store.item import TTL_ATTRIBUTE, Item

_TYPES = {"S": dynamodb.AttributeType.STRING, "N": dynamodb.AttributeType.NUMBER}
_ROLES = {"HASH": "partition_key", "RANGE": "sort_key"}


def create_table(
    scope: Construct, warm_throughput: dynamodb.WarmThroughput | None
) -> dynamodb.Table:
    schema: Any = Item._get_schema()
    types = {
        a["AttributeName"]: _TYPES[a["AttributeType"]] for a in schema["attribute_definitions"]
    }

    def keys(of: Any) -> dict[str, Any]:
        names = {_ROLES[key["KeyType"]]: key["AttributeName"] for key in of["key_schema"]}
        return {role: dynamodb.Attribute(name=n, type=types[n]) for role, n in names.items()}

    table = dynamodb.Table(
        scope,
        "Table",
        **keys(schema),
        billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
        encryption=dynamodb.TableEncryption.AWS_MANAGED,
        point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
            point_in_time_recovery_enabled=True
        ),
        time_to_live_attribute=TTL_ATTRIBUTE,
        warm_throughput=warm_throughput,
        # Kept for good, unless the deploy that made it fails and leaves nothing worth keeping.
        removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    )
    for index in schema["global_secondary_indexes"]:
        table.add_global_secondary_index(
            index_name=index["index_name"],
            **keys(index),
            projection_type=dynamodb.ProjectionType[index["projection"]["ProjectionType"]],
            # A throttled index throttles the table's writes, so it is warmed as far.
            warm_throughput=warm_throughput,
        )
    return table
