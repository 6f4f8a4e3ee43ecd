"""What the table holds, as plain values."""

from tickgate.records.draft import Draft, Snapshot, Tally, UnreadableError
from tickgate.records.record import HISTORY, SYSTEM, Address, Count, Entry, Key, Record, Unreadable
from tickgate.records.system import Credential, Heartbeat, Lift, Listing, Manifest, Pace, Scheduler
from tickgate.records.tenant import (
    Booking,
    Calendar,
    Change,
    Job,
    Provision,
    Replan,
    Tenant,
    Trigger,
)
from tickgate.records.work import Receipt, Run, Seat, Slot, Wait

__all__ = [
    "HISTORY",
    "SYSTEM",
    "Address",
    "Booking",
    "Calendar",
    "Change",
    "Count",
    "Credential",
    "Draft",
    "Entry",
    "Heartbeat",
    "Job",
    "Key",
    "Lift",
    "Listing",
    "Manifest",
    "Pace",
    "Provision",
    "Receipt",
    "Record",
    "Replan",
    "Run",
    "Scheduler",
    "Seat",
    "Slot",
    "Snapshot",
    "Tally",
    "Tenant",
    "Trigger",
    "Unreadable",
    "UnreadableError",
    "Wait",
]
