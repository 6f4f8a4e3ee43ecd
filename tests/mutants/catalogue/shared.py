"""Shared limits, limits by key, and debounce."""

from dataclasses import replace
from unittest.mock import patch

from tests.mutants.mutant import changes, skips, wraps
from tickgate.base.times import DAY
from tickgate.records import LimitState
from tickgate.records.draft import ANY_VERSION

# Exactness.


@wraps("Limit.room", "many_tenants_reach_the_limit")
def a_shared_limit_has_one_more(room, limit):
    return room(limit) + 1


@wraps("Draft.put", "two_rounds_that_see_one_free_permit")
def a_limits_rounds_do_not_take_turns(put, draft, *records):
    blind = (replace(r, version=ANY_VERSION) if isinstance(r, LimitState) else r for r in records)
    return put(draft, *blind)


skips("unseen_permits_are_free", "are_all_known", "does_not_yet_see_a_permit", giving=True)
skips("a_damaged_window_is_empty", "permits.rebuild", "a_rate_whose_window_was_damaged")


@wraps("Limit.window", "behind_a_slow_queue_under_a_shared_rate")
def a_shared_rate_leaves_out_starting_slots(window, limit):
    return window(limit) and window(limit)._replace(starting=0)


@wraps("SlotExecution.may_start", "whose_permit_was_taken_back_launches_nothing")
def an_executor_needs_no_permit(may_start, execution, batch, state, run):
    with patch.object(state.items[batch.key], "lane", "db"):
        return may_start(execution, batch, state, run)


@wraps("_reclaim", "a_start_that_beats_the_audit_keeps_its_permit")
def a_permit_is_reclaimed_on_a_read(reclaim, limit, draft, permit, slots):
    return reclaim(limit, type(draft)(), permit, slots)


@wraps("confined", "operators_wrapper_gains")
def a_wrapper_keeps_its_old_shared_limits(confined, spec, declared):
    return confined(spec, declared).model_copy(update={"shared_limits": spec.shared_limits})


# Capacity comes back.

skips("permits_are_never_reclaimed", "_is_abandoned", "can_no_longer_be_audited", giving=False)
skips("permits_are_never_returned", "return_permits", "many_tenants_reach_the_limit")
skips("a_limit_leaves_the_agenda", "_next_look", "a_rate_is_never_passed")
skips("lost_shares_are_not_counted", "_has_lost_count", "a_damaged_item_of_the_limits_own")
changes("no_tenant_is_passed_over", "PASSED_OVER", lambda _: 99, "whose_writes_always_conflict")
changes("a_slot_may_never_start", "LONGEST_UNSTARTED", lambda _: DAY, "permit_was_taken_back")

# Fairness.

skips("nothing_is_charged", "Limit.charge", "slot_time_follows_the_weights")
skips("the_front_stands_still", "Turns._advance_front", "a_newcomer_is_owed_nothing")
skips("a_rate_never_waits", "Turns._waits_for_one_before", "nearly_all_used_and_shared_by_weight")
skips("no_room_for_two_limits", "Turns._keeps_room_for", "that_others_keep_full")
skips("no_slot_for_a_missed_turn", "Capacity.is_kept_from", "always_full_of_later_work")
skips("long_attempts_keep_their_place", "Turns.refile", "long_attempts_do_not_hide")


@wraps("Limit.charge", "slot_time_follows_the_weights")
def starts_are_charged_for_slot_time(charge, limit, share, seconds):
    charge(limit, share, bool(seconds))


@wraps("Limit.contested_s", "had_while_alone_is_not_held_against_it")
def time_alone_is_charged(contested_s, limit, permit):
    with patch.object(limit.state, "contested_since", permit.since):
        return contested_s(limit, permit)


# Keys and debounce.

skips("all_values_are_one", "key_value", "each_value_has_the_limit_to_itself", giving="0")
skips("keys_share_a_batch", "Admission._kind", "share_it_with_no_other", giving="keyed")
skips("a_key_has_no_spare_line", "Capacity.can_spare_line", "behind_one_value_delays_no_other")
skips("every_key_has_a_line", "Capacity.can_spare_line", "keep_the_tenant_small", giving=True)
skips("a_debounce_key_stays", "end_debounce", "each_call_replaces_the_data")
