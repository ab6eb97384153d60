"""Looking ahead from the exact odds."""
