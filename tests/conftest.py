import os

from hypothesis import HealthCheck, settings

os.environ["OMP_NUM_THREADS"] = "1"  # each worker has one core
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # a recipe with two threads would spin while the other worker has their core
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # whatever imports ONNX Runtime first

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
