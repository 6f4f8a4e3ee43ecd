"""`make demo`: three tenants, a flood and a failure, on `tickgate dev`."""
