"""Tickgate as one CDK construct."""

from tickgate_cdk.construct import Tickgate
from tickgate_cdk.monitoring import Monitoring

__all__ = ["Monitoring", "Tickgate"]
