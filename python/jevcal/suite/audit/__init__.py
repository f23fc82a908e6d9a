"""A suite's record of its own history: the ledger, the looks, and what changed since."""
