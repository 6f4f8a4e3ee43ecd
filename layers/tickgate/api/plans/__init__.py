"""Plans: bringing one tenant in line with its plan, and rolling a change out to all of them."""
