"""Concurrency, claims, the rate, and the order in which lines are served."""

from unittest.mock import patch

from tests.mutants.mutant import skips, wraps
from tickgate.base.times import EPOCH


@wraps("Capacity.free_slots", "a_slot_above_a_lowered_limit_still_counts")
def slots_above_the_limit_do_not_count(free_slots, capacity):
    limit = capacity._limits.concurrency
    return free_slots(capacity) + sum(int(name) >= limit for name in capacity._state.slots)


@wraps("Capacity.closed", "admission_rests_after_a_lowering")
def no_rest_after_a_lowering(closed, capacity):
    with patch.object(capacity._state.tenant, "rest_until", EPOCH):
        return closed(capacity)


@wraps("Capacity.claims", "a_non_concurrent_job_never_overlaps")
def a_run_does_not_claim_its_job(claims, capacity, name, job):
    return [claim for claim in claims(capacity, name, job) if claim.scope != "job"]


@wraps("Capacity.claims", "a_group_at_zero_holds_its_work")
def a_run_does_not_claim_its_group(claims, capacity, name, job):
    return [claim for claim in claims(capacity, name, job) if claim.scope != "group"]


@wraps("Capacity.claims", "a_new_group_limit_counts_what_is_already_running")
def only_limited_claims_are_counted(claims, capacity, name, job):
    return [claim for claim in claims(capacity, name, job) if claim.limit is not None]


@wraps("Capacity.is_full", "a_slot_that_cannot_be_read_may_hold_any_claim")
def an_unreadable_slot_holds_no_claim(is_full, capacity, claim):
    with patch.object(capacity._state, "unreadable_slots", set()):
        return is_full(capacity, claim)


skips("a_claim_has_no_line", "Capacity.line_for", "a_full_group_never_holds_up", giving="")


@wraps("Capacity.__init__", "starts_when_its_job_leaves_the_group")
def a_groups_line_outlasts_an_edit(init, capacity, state):
    with patch.object(state.tenant, "regrouped", 0):
        init(capacity, state)


@wraps("Capacity.__init__", "starts_when_its_job_leaves_the_group")
def a_groups_line_outlasts_a_deploy(init, capacity, state):
    with patch.object(state.catalogue, "revision", "0"):
        init(capacity, state)


@wraps("Window.room", "starts_do_not_bunch_up")
def the_rate_leaves_out_starting_slots(room, window, now):
    return room(window, now) + window.starting


@wraps("count_launches", "between_a_start_and_its_launch")
def the_rate_counts_from_the_start(count_launches, state, draft):
    for slot in state.slots.values():
        slot.launched = slot.started_at is not None
    count_launches(state, draft)


@wraps("withdraw", "never_started_spends_none_of_the_rate")
def a_withdrawn_slot_is_deleted(withdraw, draft, slot):
    draft.delete(slot)


@wraps("mend", "never_started_spends_none_of_the_rate")
def a_freed_slot_spends_the_rate(mend, state, draft, slot):
    with patch.object(state.tenant, "starting", []):
        return mend(state, draft, slot)


@wraps("Capacity.open_lines", "lines_are_served_oldest_first")
def lines_are_read_in_any_order(open_lines, capacity):
    with patch.object(capacity._state.tenant, "heads", {}):
        return open_lines(capacity)


skips("heads_are_never_moved_on", "Admission._note_heads", "lines_are_served_oldest_first")


@wraps("Admission._is_next", "a_line_that_a_round_did_not_read")
def an_unread_line_is_overtaken(is_next, admission, run, lane):
    with patch.object(admission, "unseen", {}):
        return is_next(admission, run, lane)


@wraps("Admission._is_next", "an_urgent_one_on_a_floods_later_page")
def an_unread_priority_is_overtaken(is_next, admission, run, lane):
    with patch.object(admission, "unread_priority", None):
        return is_next(admission, run, lane)


skips("a_flood_is_not_ranked", "needs_ranking", "delayed_runs_that_are_due_together")
