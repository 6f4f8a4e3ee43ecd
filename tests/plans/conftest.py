import pytest

from tickgate.client import TenantClient


@pytest.fixture
def onboard(world):
    """Tenants as on AWS: the world's own client would onboard each unasked."""

    def onboard(*ids, plan="pro", **settings):
        tenants = [TenantClient(world.client._http, "default", id) for id in ids]
        for tenant in tenants:
            tenant.onboard(plan=plan, **settings)
        return tenants if ids[1:] else tenants[0]

    return onboard
