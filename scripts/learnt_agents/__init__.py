"""The manual's figures on the learnt agents."""
