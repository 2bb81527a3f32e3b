"""Safetensors files with a format stamp. Nothing here unpickles anything."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from tictacformer.errors import InputError
from tictacformer.storage.files import Format, write_bytes

MAX_FILE_BYTES = 1_000_000_000
# One key, because safetensors writes several in no fixed order, and equal runs should give
# equal files.
METADATA_KEY = "tictacformer"

Network = TypeVar("Network", bound=nn.Module)


def digest(tensors: Mapping[str, Tensor], description: Any = None) -> str:
    """The SHA-256 of tensors on the CPU, and of some JSON that describes them."""
    total = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(tensors):
        total.update(name.encode())
        total.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return total.hexdigest()


def write_tensors(
    path: Path,
    file_format: Format,
    tensors: Mapping[str, Tensor],
    fields: Mapping[str, Any],
    *,
    add_checksum: bool = True,
) -> None:
    """Store tensors from any device, each in its dtype, with `fields` as JSON in the metadata."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    checksum = {"tensors_sha256": digest(on_cpu)} if add_checksum else {}
    metadata = {METADATA_KEY: json.dumps({**file_format.stamp(), **fields, **checksum})}
    try:
        content = safetensors.torch.save(on_cpu, metadata)
    except (KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} cannot hold a tensor: {error}. Use another dtype.") from error
    write_bytes(path, content)


def read_fields(path: Path, file_format: Format) -> dict[str, Any]:
    """The file's metadata. No tensor is read."""
    with _open(path, file_format) as (_, fields):
        return fields


def read_file(path: Path, file_format: Format | None) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The metadata and every tensor, on the CPU. They belong together, even during training."""
    with _open(path, file_format) as (file, fields):
        tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    if "tensors_sha256" in fields and fields["tensors_sha256"] != digest(tensors):
        raise damaged(path, "it is damaged, since its tensors do not match its SHA-256")
    return fields, tensors


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Every tensor, if all are finite. Call `read_fields` first to check what the file is."""
    _, tensors = read_file(path, None)
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and not tensor.float().isfinite().all():
            raise damaged(path, f"the tensor {name[:60]!r} holds NaN or infinity")
    return tensors


def read_network(path: Path, build: Callable[[], Network]) -> Network:
    """The network that `build` makes, with the file's weights, in eval mode.

    Only the file's own tensors take memory, so it cannot claim to be larger than it is.
    """
    with without_weights():
        network = build()
    tensors = read_tensors(path)
    expected = {name: (t.shape, torch.float32) for name, t in network.state_dict().items()}
    if {name: (t.shape, t.dtype) for name, t in tensors.items()} != expected:
        raise damaged(path, "its tensors are not the float32 weights that its metadata describes")
    network.load_state_dict(tensors, assign=True)
    return network.eval()


def damaged(path: Path, reason: str) -> InputError:
    return InputError(f"{path} cannot be opened: {reason}. Copy it again, or train it again.")


@contextmanager
def without_weights() -> Iterator[None]:
    """Build networks on the meta device, where a tensor has a shape and takes no memory."""
    with torch.device("meta"), _SkipInitialisation():
        yield


class _SkipInitialisation(TorchFunctionMode):
    """Skip `torch.nn.init`. On the meta device it does nothing, but its imports take a second."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


@contextmanager
def _open(path: Path, file_format: Format | None) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        size = path.stat().st_size
        if size == 0:
            raise damaged(path, "it is empty")
        if size > MAX_FILE_BYTES:
            raise damaged(path, f"it is larger than {MAX_FILE_BYTES // 10**6:,} MB")
        with safetensors.safe_open(path, framework="pt") as file:
            fields = json.loads((file.metadata() or {}).get(METADATA_KEY, "{}"))
            if file_format:
                file_format.check(fields, path)
            yield file, fields
    except (json.JSONDecodeError, RecursionError) as error:
        raise damaged(path, "its metadata is not JSON") from error
    except safetensors.SafetensorError as error:
        with path.open("rb") as raw:
            start = raw.read(9)
        if start.startswith((b"PK\x03\x04", b"\x80")) and not start.endswith(b"{"):
            raise InputError(
                f"{path} is a pickle, which could run code when opened. "
                "Use a .safetensors checkpoint that tictacformer wrote."
            ) from error
        raise damaged(path, "it is cut short, or not a safetensors file") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
