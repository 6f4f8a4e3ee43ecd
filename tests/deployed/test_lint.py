import json

from tests.deployed import tools

CFN_LINT_ACKNOWLEDGED = {
    "W3005": "The CDK writes a DependsOn on a role that a reference to it already implies.",
}


def test_cdk_nag_and_the_cdks_own_validation_find_nothing(team_assembly):
    report = json.loads((team_assembly / "validation-report.json").read_text())
    assert [v for plugin in report["pluginReports"] for v in plugin["violations"]] == []


def test_cfn_lint_finds_only_what_is_acknowledged(team_assembly):
    template = team_assembly / "Team.template.json"
    findings = json.loads(
        tools.run("cfn-lint", "--format=json", "-t", template, check=False).stdout
    )
    assert [f["Message"] for f in findings if f["Rule"]["Id"] not in CFN_LINT_ACKNOWLEDGED] == []
