"""Kill one training run at 20 random moments, resuming each time. Run by test_resuming.py."""

import os
import random
import signal
import time
from pathlib import Path

import torch

from tictacformer import TrainConfig, load, train
from tictacformer.runs.folder import Run
from tictacformer.training import records
from tictacformer.training import run as training_run

# A save after every step, so that many of the kills land in the middle of one.
training_run.FIRST_INTERVAL = training_run.LONGEST_INTERVAL = 1
records.MEASURED = 100
torch.set_num_threads(1)
config, run = TrainConfig(width=8, steps=70, batch=30), Run(Path("killed"), "2-head")

started = time.perf_counter()
unbroken = train(config, "unbroken", device="cpu", progress=False)
step_time = (time.perf_counter() - started) / config.steps

rng, kills, reached = random.Random(0), 0, 0
for _ in range(20):
    if (child := os.fork()) == 0:
        train(config, run.folder, device="cpu", resume=True, progress=False)
        os._exit(0)
    while not run.history_file.exists() or run.history().step <= reached:
        assert os.waitpid(child, os.WNOHANG) == (0, 0), "the run did not resume"
        time.sleep(0.002)
    time.sleep(rng.uniform(0, step_time))
    os.kill(child, signal.SIGKILL)
    kills += os.WIFSIGNALED(os.waitpid(child, 0)[1])
    load(run.checkpoint)
    reached = run.history().step

train(config, run.folder, device="cpu", resume=True, progress=False)
assert not list(run.folder.glob(".*.partial"))
same = run.checkpoint.read_bytes() == unbroken.read_bytes()
print(f"{kills} kills, {'same' if same else 'other'} weights")
