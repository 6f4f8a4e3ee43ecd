"""Sessions of the job role, tagged so that IAM itself can confine a job to its tenant."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import boto3

CACHED_TENANTS = 256


class Sessions:
    """boto3 is imported on first use, since many jobs never touch AWS."""

    def __init__(self, role_arn: str | None) -> None:
        self._role_arn = role_arn
        self.get = lru_cache(CACHED_TENANTS)(self._open)

    @cached_property
    def _own(self) -> Any:
        import botocore.session

        return botocore.session.get_session()

    def _open(self, scheduler: str, tenant: str) -> "boto3.Session":
        import boto3
        import botocore.session
        from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials

        core: Any = botocore.session.get_session()
        # Sharing the parsed service models is what keeps a session small.
        core.register_component("data_loader", self._own.get_component("data_loader"))
        if self._role_arn:
            tags = {"scheduler": scheduler, "tenant": tenant}
            fetcher = AssumeRoleCredentialFetcher(
                self._own.create_client,
                self._own.get_credentials(),
                self._role_arn,
                extra_args={
                    "RoleSessionName": f"{scheduler}.{tenant}"[-64:],
                    "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
                },
            )
            core._credentials = DeferredRefreshableCredentials(
                fetcher.fetch_credentials, "assume-role"
            )
        return boto3.Session(botocore_session=core)
