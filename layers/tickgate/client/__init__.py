"""The Python client. Importing it loads neither boto3 nor the CDK."""

from tickgate.client.scheduler import Client
from tickgate.client.tenant import TenantClient

__all__ = ["Client", "TenantClient"]
