"""Learnt agents. The modules that import torch need the train extra; `card` does not."""
