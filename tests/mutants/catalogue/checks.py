"""Each place that makes a draft depend on an item which it does not write."""

from tests.mutants.mutant import wraps

# The function that asks for the check, the kind of item, and the test.
CHECKS = [
    ("SlotExecution._draft", "RUN", "a_finish_that_cannot_see_its_run"),
    ("booking.settle", "TRIGGER", "not_yet_visible_is_not_struck_out"),
    ("mend", "RUN", "an_audit_that_sees_a_slot_but_not_yet_its_run"),
    ("count_launches", "SLOT", "a_slot_that_is_not_yet_visible_is_not_counted_as_launched"),
    ("_unless_ledger_is_whole", "SLOT", "sees_the_new_version_but_not_the_slots"),
    ("check_reserved", "SLOT", "a_repair_that_cannot_see_a_runs_slot"),
    ("open_runs", "RUN", "a_previous_run_that_is_not_yet_visible"),
    ("Admission.serve", "RUN", "a_place_in_line_whose_run_is_not_yet_visible"),
    ("Admission.serve", "WAIT", "a_line_keeps_its_turn"),
    ("lifecycle.cancel", "SLOT", "a_cancellation_that_cannot_see_the_slot"),
    ("_discard_strays", "TENANT", "a_round_that_found_no_tenant"),
    ("erase.step", "PROVISION", "a_stalled_eraser_does_not_touch"),
    ("Provisioner._step", "TENANT", "the_provisioner_saw_half_of_it"),
    ("_run_for", "RUN", "a_keys_run_that_is_not_yet_visible"),
    ("upsert.upsert", "CALENDAR", "planned_on_the_calendar_that_it_ends_up_with"),
    ("backfill._fill", "TRIGGER", "a_backfill_does_not_outlive_its_trigger"),
    ("backfill._fill", "RUN", "a_backfill_that_sees_the_trigger_move"),
    ("put_tenant", "SCHEDULER", "cannot_be_deleted_as_a_tenant_joins_it"),
    ("Call.rely_on_tenant", "REVISION", "a_trigger_written_as_the_zone_changes"),
    ("Call.rely_on_tenant", "TENANT", "a_tenant_that_has_no_revision"),
    ("_reclaim", "SLOT", "an_audit_that_does_not_yet_see_a_slot_leaves_its_permit"),
    ("_Deciding.decide", "LIMIT", "read_a_limit_before_it_was_lowered"),
    ("_Deciding._admit", "TENANT", "an_ask_that_shows_before_the_tenants_line"),
    ("debouncing.join", "RUN", "a_call_that_does_not_yet_see_the_pending_run"),
]


def _unchecked(caller, kind, killed_by):
    name = f"{caller}_checks_no_{kind.lower()}"

    @wraps("Draft.check", killed_by, within=caller, name=name)
    def _(check, draft, key, seen):
        if key.sk.partition("#")[0] != kind:
            check(draft, key, seen)


for row in CHECKS:
    _unchecked(*row)
