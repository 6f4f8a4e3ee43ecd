"""What keeps every tenant on the latest plan, and its own exceptions its own."""

from tests.mutants.mutant import changes, skips, wraps

skips("a_join_ignores_its_plan", "Draft.check", "only_one_wins", within="enrol")
skips("a_plan_counts_no_tenants", "Draft.tally", "only_one_wins", within="delete_plan")
skips("a_torn_read_is_trusted", "Draft.check", "half_in_view", within="Applier._take")
skips("a_failed_tenant_is_forgotten", "note_errors", "had_no_room", within="Applier.apply")
skips("a_calendar_counts_no_users", "Draft.tally", "takes_it_up_just_then", within="count_users")
skips("long_writes_do_not_wait", "Call.pace_writes", "keeps_within_the_partition")
changes("no_edit_detaches", "is_attached", lambda _: lambda _: True, "detaches_until_it_is_reset")


@wraps("rollout.advance", "not_yet_in_view")
def a_roll_out_trusts_its_first_read(advance, call, rollout):
    rollout.settled = True
    advance(call, rollout)


@wraps("Applier.apply", "never_puts_an_older_plan_over_a_newer")
def an_unchanged_tenant_is_not_written(apply, applier, reset=None, whole=False):
    step = apply(applier, reset, whole)
    if not (step.changed or applier.membership.filed):
        step.draft.puts.clear()
    return step
