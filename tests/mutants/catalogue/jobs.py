"""Children, aliases, typed data and results."""

from dataclasses import replace

from tests.mutants.mutant import skips, wraps
from tickgate.base.tokens import new_token


@wraps("Children._run_request", "fails_twice_after_enqueuing")
def each_attempt_has_keys_of_its_own(request, children, job, data, key):
    return request(children, job, data, key or new_token())


@wraps("Performer._children", "each_stretch_between_snoozes")
def a_snooze_keeps_the_childrens_keys(children, performer, task, scheduler):
    return children(performer, task.model_copy(update={"snoozes": 0}), scheduler)


@wraps("Performer._children", "never_lands_in_the_next_tenant")
def a_child_is_for_any_tenant_of_that_id(children, performer, task, scheduler):
    return children(performer, task.model_copy(update={"incarnation": ""}), scheduler)


@wraps("Capacity._own", "under_the_new_names_limit")
def an_alias_has_a_limit_of_its_own(own, capacity, name, job, value=""):
    return own(capacity, name, job, value)._replace(subject=name)


@wraps("Execution._ended", "no_longer_fits_shows_at_once")
def unfit_data_spends_an_attempt(ended, execution, batch, result):
    ended(execution, batch, result.model_copy(update={"unfit": None}))


@wraps("_present_run", "sees_a_result_only_if")
def every_result_is_shared(present, call, run, capacity):
    return present(call, replace(run, result_shared=True), capacity)


skips("a_job_may_manage_keys", "may_manage_keys", "neither_mint_list_nor_revoke")
