"""The app that cdk.json names. Its context says what to deploy; `cdk deploy -c` overrides that."""

from aws_cdk import App, Stack
from aws_cdk import aws_lambda as lambda_

from tickgate_cdk import Tickgate

ARCHITECTURES = {"arm64": lambda_.Architecture.ARM_64, "x86_64": lambda_.Architecture.X86_64}


def main() -> None:
    app = App()
    context = app.node.get_context
    if context("architecture") not in ARCHITECTURES:
        raise ValueError(f"architecture: expected arm64 or x86_64, got {context('architecture')}")
    Tickgate(
        Stack(app, context("stack")),
        "Scheduler",
        code=context("code") or None,
        jobs=context("jobs") or None,
        requirements=context("requirements") or None,
        runtime=lambda_.Runtime(f"python{context('python')}", lambda_.RuntimeFamily.PYTHON),
        architecture=ARCHITECTURES[context("architecture")],
    )
    app.synth()


if __name__ == "__main__":
    main()
