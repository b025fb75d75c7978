"""Which device to use, and which matrix routine is fastest on it."""

import time
from functools import cache

import torch

from dragoman.errors import DragomanError

MAX_THREADS = 1024


def choose_device(name: str, threads: int | None) -> torch.device:
    """`name` is auto, cpu, cuda or cuda:N. `threads`, if given, holds for the whole process."""
    if threads is not None:
        if not 1 <= threads <= MAX_THREADS:
            raise DragomanError(f"threads is {threads}, but must be from 1 to {MAX_THREADS:,}.")
        torch.set_num_threads(threads)
    gpus = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    if name == "auto":
        name = "cuda" if gpus else "cpu"
    present = ["cpu", *(["cuda"] if gpus else []), *(f"cuda:{i}" for i in range(gpus))]
    if name not in present:
        raise DragomanError(f"there is no device {name!r} here. Use auto or {', '.join(present)}.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself multiplies bfloat16. Emulation is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    cpu = torch.cpu.get_capabilities()
    return (
        any(cpu.get(feature) for feature in ("avx512_bf16", "amx_bf16", "bf16"))
        and torch.backends.mkldnn.is_available()
        and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


@cache
def prefers_onednn() -> bool:
    """PyTorch's float32 default, MKL, leaves AVX-512 unused on AMD's processors.

    A rule decides this and not a timing, so that a resumed run rounds as it did before.
    """
    cpu = torch.cpu.get_capabilities()
    amd_avx512 = "AMD" in cpu.get("cpu_name", "") and bool(cpu.get("avx512_f"))
    return amd_avx512 and torch.backends.mkldnn.is_available()


def product_dtype(device: torch.device, precision: str) -> torch.dtype:
    """The type of training's matrix products. Weights are always float32."""
    if precision == "auto":
        precision = "bfloat16" if has_bfloat16(device) else "float32"
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def describe(device: torch.device, dtype: torch.dtype) -> str:
    products = f"{str(dtype).removeprefix('torch.')} products"
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, {products}"
    name = torch.cpu.get_capabilities().get("cpu_name") or "CPU"
    routine = " by oneDNN" if dtype == torch.float32 and prefers_onednn() else ""
    threads = torch.get_num_threads()
    return f"{name}, {threads} thread{'s' if threads > 1 else ''}, {products}{routine}"


def matrix_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Floating-point operations a second, from a moment of products like training's."""
    rows, width = (8192, 1024) if device.type == "cuda" else (1024, 256)
    x = torch.ones(rows, width, device=device, dtype=dtype)
    weight = torch.ones(width, width, device=device, dtype=dtype)
    seconds = []
    for _ in range(10):
        start = time.perf_counter()
        (x @ weight)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * rows * width * width / min(seconds)
