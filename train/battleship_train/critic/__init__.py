"""The fleet critic: it sees the hidden fleets and takes luck out of the returns. Only training uses it."""
