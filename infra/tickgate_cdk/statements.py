"""IAM statements and cdk-nag acknowledgements, each with its reason beside it."""

from collections.abc import Mapping, Sequence
from typing import Any

from aws_cdk import Acknowledgment, Stack, Validations
from aws_cdk import aws_iam as iam
from constructs import IConstruct


def statement(
    actions: str,
    resources: Sequence[str],
    conditions: Mapping[str, Any] | None = None,
    effect: iam.Effect = iam.Effect.ALLOW,
) -> iam.PolicyStatement:
    """`actions` is one service's, as in "sqs: CreateQueue DeleteQueue"."""
    service, _, names = actions.partition(":")
    return iam.PolicyStatement(
        actions=[f"{service}:{name}" for name in names.split()],
        resources=resources,
        conditions=conditions,
        effect=effect,
    )


def acknowledge(scope: IConstruct, rule: str, reason: str) -> None:
    """Answer a rule of cdk-nag's AwsSolutions pack, for apps that run it."""
    Validations.of(scope).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def wildcard(scope: IConstruct, resource: str, reason: str) -> str:
    """`resource`, acknowledged by name, so that a wildcard which a user adds is still reported."""
    spelled = _as_cdk_nag_spells(Stack.of(scope).resolve(resource))
    acknowledge(scope, f"IAM5[Resource::{spelled}]", reason)
    return resource


def _as_cdk_nag_spells(value: object) -> str:
    match value:
        case {"Fn::Join": [str(separator), list(parts)]}:
            return separator.join(map(_as_cdk_nag_spells, parts))
        case {"Fn::GetAtt": [resource, attribute]}:
            return f"<{resource}.{attribute}>"
        case {"Ref": name}:
            return f"<{name}>"
    return str(value).replace("${", "<").replace("}", ">")
