"""The tick: EventBridge Scheduler invokes the acquirer once a minute."""

from aws_cdk import Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_scheduler as scheduler
from constructs import Construct

from tickgate_cdk.statements import statement

TICK = '{"tickgate": "tick"}'
# A late tick is worthless: the next one plans from where the last one stopped.
WORTH_SENDING_FOR = Duration.minutes(1)


class Tick(Construct):
    def __init__(self, scope: Construct, id: str, *, acquirer: lambda_.Function) -> None:
        super().__init__(scope, id)
        acquirer.configure_async_invoke(max_event_age=WORTH_SENDING_FOR, retry_attempts=0)
        this_account = {"StringEquals": {"aws:SourceAccount": Stack.of(self).account}}
        role = iam.Role(
            self,
            "Role",
            assumed_by=iam.ServicePrincipal("scheduler.amazonaws.com", conditions=this_account),
        )
        role.add_to_policy(statement("lambda: InvokeFunction", [acquirer.function_arn]))
        schedule = scheduler.CfnSchedule(
            self,
            "Schedule",
            schedule_expression="rate(1 minute)",
            flexible_time_window=scheduler.CfnSchedule.FlexibleTimeWindowProperty(mode="OFF"),
            target=scheduler.CfnSchedule.TargetProperty(
                arn=acquirer.function_arn,
                role_arn=role.role_arn,
                input=TICK,
                retry_policy=scheduler.CfnSchedule.RetryPolicyProperty(
                    maximum_event_age_in_seconds=WORTH_SENDING_FOR.to_seconds(),
                    maximum_retry_attempts=2,
                ),
            ),
        )
        schedule.node.add_dependency(role)
