"""Reading a card's memory, and knowing a trial that lacked it, with stand-ins for the card."""

import os
import sys

import pytest
import torch

from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.runner.trial.gpu_memory import tells_of_shortage
from papertune.store.records import GpuUse
from tests.papertune.test_workers import outcome_of

TORCH_SAYS = (
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total "
    "capacity of 15.77 GiB of which 1.12 GiB is free. " + "More advice on fragmentation. " * 20
)


@pytest.mark.parametrize(
    ("text", "is_shortage"),
    [
        (TORCH_SAYS, True),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate", True),
        ("RuntimeError: cuDNN error: CUDNN_STATUS_NOT_INITIALIZED", True),
        ("ResourceExhaustedError: OOM when allocating tensor with shape[64,512]", True),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate", True),
        ("failed to allocate 4.00G from device: CUDA_ERROR_OUT_OF_MEMORY", True),
        ("cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,000 bytes", True),
        ("RuntimeError: CUDA error: device-side assert triggered", False),
        ("RuntimeError: DefaultCPUAllocator: not enough memory", False),
        ("using cuda\nMemoryError: out of memory", False),
    ],
)
def test_a_shortage_is_known_by_its_words(text, is_shortage):
    assert tells_of_shortage(text) == is_shortage


def test_torch_is_asked_for_its_own_memory_and_the_cards(tmp_path, monkeypatch):
    held = [0]
    for name in ("is_available", "set_per_process_memory_fraction", "empty_cache"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: True)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: held[0])
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (90 - held[0], 100))

    def objective(trial):
        held[0] = 24
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    outcome = outcome_of(objective, 0.25, tmp_path)
    assert outcome.record.gpu == GpuUse(share=0.25, own=0.24, card_before=0.1, card_peak=0.34)
    assert outcome.lacked_gpu_memory


@pytest.fixture
def card(tmp_path, monkeypatch):
    """A file that nvidia-smi reads card 1's memory from."""
    (tmp_path / "used").write_text("1000, 10000\n")
    (tmp_path / "nvidia-smi").write_text(f'#!/bin/sh\n[ "$3" = --id=1 ] && cat {tmp_path}/used\n')
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "used"


def program(code):
    options = SweepOptions(metric=["loss:min"], set=["x=0"], confirm=0)
    return sweep_job(options, [sys.executable, "-S", "-c", code, "{x}"])[0].objective


@pytest.mark.slow
def test_a_programs_memory_is_read_from_its_card(card, tmp_path):
    code = f"import time; open('{card}', 'w').write('4000, 10000'); time.sleep(1); print('loss: 1')"
    outcome = outcome_of(program(code), 0.5, tmp_path)
    assert outcome.record.gpu == GpuUse(share=0.5, card_before=0.1, card_peak=0.4)
    assert not outcome.lacked_gpu_memory


def test_a_programs_shortage_is_seen_above_its_last_lines(card, tmp_path):
    card.write_text("[N/A], [N/A]")
    code = "print('CUDA out of', 'memory'); print(*range(99), sep=chr(10)); 1 / 0"
    outcome = outcome_of(program(code), 0.5, tmp_path)
    assert not tells_of_shortage(outcome.record.error)
    assert outcome.lacked_gpu_memory
    assert outcome.record.gpu == GpuUse(share=0.5)
