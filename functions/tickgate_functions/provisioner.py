"""Maintenance: tenants' queues, their erasure, replanning their triggers, and rolling out plans."""

from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from tickgate.api.chores import maintain
from tickgate.records import messages
from tickgate_functions.batches import process_batch
from tickgate_functions.invocation import Event, invocation, shared_engine

warm = shared_engine


def handler(event: Event, context: object) -> Event:
    with invocation():
        return process_batch(event, _do)


def _do(record: SQSRecord) -> None:
    engine, message = shared_engine(), messages.Maintenance.model_validate_json(record.body)
    try:
        with engine.telemetry.traced(message.pk):
            maintain(engine, message)
    except Exception as error:
        # Not handed back: each tick sends it again while work is left, so copies would pile up.
        engine.telemetry.fault("chore.failed", message.pk, error, "a tick will take it up")
