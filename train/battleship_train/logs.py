"""A run's TensorBoard log."""

import time
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from battleship_train.learner import Learner


class EventFile(KVWriter):
    """Written in the caller's thread: TensorBoard's own writer has a thread, which a full disk kills noisily.

    Steps count imitation and PPO together.
    """

    def __init__(self, folder: Path, learner: Learner) -> None:
        folder.mkdir(exist_ok=True)
        self._learner = learner
        self._file = (folder / f"events.out.tfevents.{time.time_ns()}").open("xb")
        self._records = RecordWriter(self._file)
        self._add(file_version="brain.Event:2")
        # Tells TensorBoard to forget what a killed run logged after its last checkpoint.
        self._add(step=learner.steps_done + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        shown = [name for name in key_values if "tensorboard" not in key_excluded[name]]
        values = [Summary.Value(tag=name, simple_value=float(key_values[name])) for name in shown]
        self._add(step=self._learner.steps_done, summary=Summary(value=values))

    def close(self) -> None:
        self._file.close()

    def _add(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._file.flush()
