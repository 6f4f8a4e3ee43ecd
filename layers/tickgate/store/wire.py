"""Spares botocore its walk through every attribute of every item, a fifth of a firing's CPU.

The codec gives and takes items in the very form that goes over the wire.
"""

from typing import Any

from pydantic_core import from_json, to_json

_BULKY = {"TransactWriteItems": "TransactItems", "PutItem": "Item", "BatchGetItem": "RequestItems"}


def pass_items_through(client: Any) -> None:
    events = client.meta.events
    for operation in _BULKY:
        events.register(f"before-parameter-build.dynamodb.{operation}", _set_aside)
        events.register(f"before-call.dynamodb.{operation}", _put_back)
    for operation in ("BatchGetItem", "Query"):
        events.register(f"before-parse.dynamodb.{operation}", _parse)


def _set_aside(params: dict[str, Any], model: Any, context: dict[str, Any], **_: Any) -> None:
    name = _BULKY[model.name]
    context["items"] = {name: params[name]}
    params[name] = type(params[name])()


def _put_back(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    params["body"] = to_json(from_json(params["body"]) | context["items"])


def _parse(
    response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any
) -> None:
    if response_dict["status_code"] == 200:
        customized_response_dict.update(from_json(response_dict["body"]))
        response_dict["body"] = b""
