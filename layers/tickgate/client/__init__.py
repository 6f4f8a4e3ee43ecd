"""The Python client. Importing it loads neither boto3 nor the CDK."""

from tickgate.client.scheduler import Client
from tickgate.client.tenant import TenantClient
from tickgate.client.transport import ABSENT

__all__ = ["ABSENT", "Client", "TenantClient"]
