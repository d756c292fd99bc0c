"""The loop that trains either stage: seeded by the step, logged, and resumable after a kill."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from timm.optim import Muon
from torch import nn
from tqdm import tqdm

from bind.files import write_atomically
from bind.towers.hardware import Hardware
from bind.training.stages.stage import Stage

WARM_UP, DECAY_SHARE = 40, 0.6  # steps; and the share of all steps over which the rate falls to zero
SAVE_SECONDS, LOG_STEPS = 120, 50


def _optimizer(module: nn.Module, rate: float, decay: float, hardware: Hardware) -> Muon:
    """Muon for the big matrices, AdamW for the rest. Muon works in bfloat16, so a CPU without it uses AdamW alone."""
    parameters = list(module.parameters())
    matrices = [p for p in parameters if p.ndim > 1 and min(p.shape[:2]) >= 32]
    scalars = [p for p in parameters if p.numel() <= 4]
    rest = [p for p in parameters if not any(p is q for q in matrices + scalars)]
    groups: list[dict[str, Any]] = [
        {"params": matrices, "lr": rate, "weight_decay": decay, "use_fallback": hardware.dtype == torch.float32},
        {"params": rest, "lr": rate / 2, "use_fallback": True},
        {"params": scalars, "lr": rate * 5, "use_fallback": True},
    ]
    return Muon([group | {"peak": group["lr"]} for group in groups], nesterov=True, momentum=0.9)


def _save(path: Path, stage: nn.Module, optimizer: Muon, step: int) -> None:
    tensors = {f"stage.{name}": value for name, value in stage.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items() if torch.is_tensor(value)}
    stored = {name: value.cpu().contiguous() for name, value in tensors.items()}
    write_atomically(path, safetensors.torch.save(stored, {"step": str(step)}))


def _restore(path: Path, stage: nn.Module, optimizer: Muon) -> int:
    with safetensors.safe_open(path, "pt") as file:
        step = int(file.metadata()["step"])
    weights: dict[str, torch.Tensor] = {}
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for key, value in safetensors.torch.load_file(path).items():
        kind, name = key.split(".", 1)
        if kind == "stage":
            weights[name] = value
        else:
            index, name = name.split(".")
            state[int(index)][name] = value.clone()
    stage.load_state_dict(weights)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
    return step


@torch.no_grad()
def _average(stage: Stage, step: int) -> None:
    """An exponential moving average, which takes the weights' place at the last step."""
    span = max(1, min(step, stage.schedule.ema * stage.schedule.steps))
    for average, parameter in zip(stage.average, stage.trained().parameters(), strict=True):
        average.lerp_(parameter, 1 / span)
        if step == stage.schedule.steps:
            parameter.copy_(average)


def run_stage(
    name: str,
    stage: Stage,
    folder: Path,
    key: str,
    seed: int,
    validate_every: int,
    validate: Callable[[], dict[str, float]],
) -> None:
    """Trains `stage` to the end of its schedule, from the state that `folder` holds under `key` if there is one."""
    schedule, hardware, state = stage.schedule, stage.hardware, folder / f"{name}-{key}.safetensors"
    stage.average = nn.ParameterList(p.detach().clone() for p in stage.trained().parameters() if schedule.ema)
    optimizer = _optimizer(stage.trained(), schedule.learning_rate, schedule.weight_decay, hardware)
    done = _restore(state, stage, optimizer) if state.exists() else 0
    batches = islice(stage.batches(seed), done * schedule.accumulated, None)
    sums, summed, saved = Counter[str](), 0, time.monotonic()
    progress = tqdm(
        range(done + 1, schedule.steps + 1), name, schedule.steps, initial=done, unit="step", smoothing=0.02
    )
    for step in progress:
        torch.manual_seed(seed * 10_000_019 + step)
        for group in optimizer.param_groups:
            left = (schedule.steps - step + 1) / (DECAY_SHARE * schedule.steps)
            group["lr"] = group["peak"] * min(1, step / WARM_UP, left)
        stage.train().progress = step / schedule.steps
        optimizer.zero_grad()
        for batch in islice(batches, schedule.accumulated):
            with hardware.autocast():
                losses = stage(batch)
            (torch.stack(list(losses.values())).sum() / schedule.accumulated).backward()
            sums.update({loss: value.item() for loss, value in losses.items()})
            summed += 1
        if nn.utils.clip_grad_norm_(stage.trained().parameters(), 2.0).isfinite():
            optimizer.step()
        if schedule.ema:
            _average(stage, step)

        checking = step % validate_every == 0 or step == schedule.steps
        if checking or step % LOG_STEPS == 0:
            figures = {loss: round(value / summed, 4) for loss, value in sums.items()}
            progress.set_postfix(loss=round(sum(figures.values()), 3))
            if checking:
                stage.eval()
                figures |= (scores := validate())
                progress.write(f"{name}, step {step}: {scores}")
            with (folder / "log.jsonl").open("a") as log:
                print(json.dumps({"stage": name, "step": step, **figures}), file=log)
            sums, summed = Counter(), 0
        if step == schedule.steps or time.monotonic() - saved > SAVE_SECONDS:
            _save(state, stage, optimizer, step)
            saved = time.monotonic()
    stage.eval()
