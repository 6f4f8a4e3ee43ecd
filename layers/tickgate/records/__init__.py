"""What the table holds, as plain values."""

from tickgate.records.draft import Draft, Snapshot, Tally, UnreadableError
from tickgate.records.plans import Membership, Plan, Rollout
from tickgate.records.record import HISTORY, SYSTEM, Address, Count, Entry, Key, Record, Unreadable
from tickgate.records.shared import Ask, LimitState, Permit, Share, SharedLimit
from tickgate.records.system import (
    BatchSizes,
    Credential,
    Descriptions,
    EndedPause,
    Heartbeat,
    Listing,
    Manifest,
    Scheduler,
)
from tickgate.records.tenant import (
    Booking,
    Calendar,
    Change,
    Job,
    Provision,
    Replan,
    Revision,
    Tenant,
    Trigger,
)
from tickgate.records.work import Debounced, Receipt, Run, Seat, Slot, Wait

__all__ = [
    "HISTORY",
    "SYSTEM",
    "Address",
    "Ask",
    "BatchSizes",
    "Booking",
    "Calendar",
    "Change",
    "Count",
    "Credential",
    "Debounced",
    "Descriptions",
    "Draft",
    "EndedPause",
    "Entry",
    "Heartbeat",
    "Job",
    "Key",
    "LimitState",
    "Listing",
    "Manifest",
    "Membership",
    "Permit",
    "Plan",
    "Provision",
    "Receipt",
    "Record",
    "Replan",
    "Revision",
    "Rollout",
    "Run",
    "Scheduler",
    "Seat",
    "Share",
    "SharedLimit",
    "Slot",
    "Snapshot",
    "Tally",
    "Tenant",
    "Trigger",
    "Unreadable",
    "UnreadableError",
    "Wait",
]
