"""A draft, as the request that commits it.

Written out, because building PynamoDB's models and conditions took a sixth of a round's CPU.
"""

from collections.abc import Iterator
from typing import Any

from tickgate.records import Draft, Record, Tally
from tickgate.records.draft import ANY_VERSION
from tickgate.store.codec import encode, raw_key
from tickgate.store.item import FORMAT

Request = dict[str, Any]


def request_for(draft: Draft, version: str, table: str) -> tuple[str, Request]:
    """The operation, and its parameters. A transaction costs twice what a plain write does."""
    if len(draft) == len(draft.puts) == 1:
        return "PutItem", _plain(*draft.puts.values(), version=version) | {"TableName": table}
    actions = [{verb: action | {"TableName": table}} for verb, action in _actions(draft, version)]
    return "TransactWriteItems", {"TransactItems": actions}


def _plain(record: Record, *, version: str) -> Request:
    """The SDK resends a write whose reply was lost, and it must not lose to itself."""
    put: Request = {"Item": encode(record, version)} | _unchanged(record.version)
    put["ConditionExpression"] += " OR version = :resent"
    put.setdefault("ExpressionAttributeValues", {})[":resent"] = {"S": version}
    return put


def _actions(draft: Draft, version: str) -> Iterator[tuple[str, Request]]:
    """A resend is harmless here: botocore gives both sends one request token."""
    for key, read in draft.checks.items():
        yield "ConditionCheck", {"Key": raw_key(key)} | _unchanged(read)
    for key, read in draft.deletes.items():
        yield "Delete", {"Key": raw_key(key)} | _unchanged(read)
    for record in draft.puts.values():
        yield "Put", {"Item": encode(record, version)} | _unchanged(record.version)
    for key, tally in draft.tallies.items():
        yield "Update", {"Key": raw_key(key)} | _add(tally)


def _unchanged(version: str | None) -> Request:
    if version == ANY_VERSION:
        return {}
    if version is None:
        return {"ConditionExpression": "attribute_not_exists(version)"}
    values = {":read": {"S": version}}
    return {"ConditionExpression": "version = :read", "ExpressionAttributeValues": values}


def _add(tally: Tally) -> Request:
    values = {":by": {"N": str(tally.by)}, ":format": {"N": str(FORMAT)}}
    update = {
        "UpdateExpression": "SET #format = :format ADD tally :by",
        "ExpressionAttributeNames": {"#format": "format"},
        "ExpressionAttributeValues": values,
    }
    if tally.at_most is not None:
        values[":room"] = {"N": str(room := tally.at_most - tally.by)}
        from_nothing = " OR attribute_not_exists(tally)" if room >= 0 else ""
        update["ConditionExpression"] = f"tally <= :room{from_nothing}"
    return update
