"""When things fire. Users write `specs`; a `timetable` answers from one. No I/O and no clock."""
