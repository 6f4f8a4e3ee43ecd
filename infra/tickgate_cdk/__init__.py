"""Tickgate as one CDK construct."""

from importlib.util import find_spec

if find_spec("aws_cdk") is None:
    raise ImportError("tickgate_cdk needs the CDK: pip install 'tickgate[cdk]'")

from tickgate_cdk.construct import Tickgate
from tickgate_cdk.monitoring import Monitoring

__all__ = ["Monitoring", "Tickgate"]
