"""API Gateway's requests."""

from functools import cache

from aws_lambda_powertools.utilities.parameters import SecretsProvider
from aws_lambda_powertools.utilities.parameters.exceptions import GetParameterError

from tickgate.api.app import Api
from tickgate.errors import Unavailable
from tickgate_functions.invocation import Event, invocation, shared_engine

ROOT_KEY_CACHE_S = 60


@cache
def warm() -> Api:
    engine = shared_engine()
    secrets = SecretsProvider(boto3_client=engine.client("secretsmanager"))

    def root_key() -> str:
        try:
            return str(secrets.get(engine.settings.admin_secret or "", max_age=ROOT_KEY_CACHE_S))
        except GetParameterError as error:
            raise Unavailable("the admin key's secret could not be read") from error

    return Api(engine, root_key)


def handler(event: Event, context: object) -> Event:
    with invocation():
        return warm().handle(event, context)
