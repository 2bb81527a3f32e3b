"""An imitated CUDA device, so that the CUDA tests run on a machine that has none.

A tensor "on the GPU" is a CPU tensor whose storage is tagged with a CUDA device. Two PyTorch modes
keep the tags up to date, and refuse what a real GPU refuses: mixed devices (in the backward pass
too), conversion to NumPy, a CPU generator, integer matrix products, and operations that have no
deterministic kernel. This shows whether devices are handled rightly. It shows nothing about a
GPU's speed, memory or rounding. runs/test_cuda.py checks it against the same list as a real one.
"""

import importlib
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from tictacformer.runs.workers import _start as start_real_worker

IS_NEEDED = not torch.cuda.is_available()

MATRIX_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "mv", "addmv", "dot"}
TAKE_CPU_INDICES = {"index", "index_put", "_index_put_impl"}
CROSS_DEVICES = {"copy", "set"}
NOT_DETERMINISTIC = {"put", "nll_loss2d_forward", "grid_sampler_2d_backward"}
# On a real GPU each of these makes Python wait until all earlier work is done.
SYNCHRONISING = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "_linalg_eigh"}


def tensors_in(*things):
    found = []
    for thing in things:
        if isinstance(thing, Tensor):
            found.append(thing)
        elif isinstance(thing, list | tuple):
            found += tensors_in(*thing)
    return found


def tag_of(tensor):
    """The CUDA device that a tensor is said to be on, or None for the CPU."""
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "imitated_device", None)


def tagged(result, device):
    with torch._C.DisableTorchFunction():
        for tensor in tensors_in(result):
            tensor.untyped_storage().imitated_device = device
    return result


class Transfer(torch.autograd.Function):
    """A copy to another device, whose gradient goes back to the first."""

    @staticmethod
    def forward(context, tensor, device):
        context.origin = tag_of(tensor)
        return tagged(tensor.clone(), device)

    @staticmethod
    def backward(context, gradient):
        return tagged(gradient.clone(), context.origin), None


class Kernels(TorchDispatchMode):
    """Sees each operation below autograd, checks its inputs' devices, and tags its outputs."""

    def __init__(self):
        super().__init__()
        self.launched = 0  # operations on the GPU
        self.waits = 0  # transfers, and `SYNCHRONISING` operations
        self.default = None  # the device of the Python call under way, for the tensors it creates

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, full_name = kwargs or {}, operation.overloadpacket.__name__
        name = full_name.rstrip("_")
        if name in CROSS_DEVICES:
            return operation(*args, **kwargs)
        inputs = tensors_in(args, *kwargs.values())
        if name in TAKE_CPU_INDICES:
            if not tag_of(args[0]) and any(map(tag_of, tensors_in(args[1]))):
                raise RuntimeError("indices should be on the same device as the indexed tensor")
            inputs = tensors_in(args[0], args[2:])
        if name == "lift_fresh" or not inputs:
            device = self.default
        else:
            device = common_device(inputs, in_place=full_name.endswith("_"))
        if not device:
            return operation(*args, **kwargs)

        if kwargs.get("generator") is not None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        if name in MATRIX_PRODUCTS and not inputs[0].is_floating_point():
            raise RuntimeError(f"{name}_cuda is not implemented for {inputs[0].dtype}")
        if name in NOT_DETERMINISTIC and torch.are_deterministic_algorithms_enabled():
            raise RuntimeError(f"{name} does not have a deterministic implementation")
        self.launched += 1
        self.waits += name in SYNCHRONISING
        return tagged(operation(*args, **kwargs), device)


def common_device(inputs, in_place):
    """A CPU scalar may join in an operation on a GPU, unless it is what gets written."""
    tags = [tag_of(tensor) for tensor in inputs]
    devices = set(tags) - {None}
    on_cpu = any(tensor.ndim and not tag for tensor, tag in zip(inputs, tags, strict=True))
    if len(devices) > 1 or (devices and (on_cpu or (in_place and not tags[0]))):
        raise RuntimeError("Expected all tensors to be on the same device")
    return devices.pop() if devices else None


class Calls(TorchFunctionMode):
    """Sees each call from Python. It answers `.device`, and turns a CUDA device into a tag."""

    def __init__(self, kernels, count):
        super().__init__()
        self.kernels, self.count, self.current = kernels, count, 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        tensor = args[0] if args and isinstance(args[0], Tensor) else None
        device = None if tensor is None else tag_of(tensor)
        if name == "__get__" and device:
            answers = {"device": device, "is_cuda": True, "is_cpu": False}
            if (attribute := getattr(function.__self__, "__name__", "")) in answers:
                return answers[attribute]
        if name in ("_parse_to", "device", "__set__"):
            return function(*args, **kwargs)
        if name in ("numpy", "__array__") and device and not kwargs.get("force"):
            raise TypeError(f"can't convert {device} device type tensor to numpy")
        if name in ("cpu", "cuda"):
            index = next(iter(args[1:]), None)
            return self.transfer(tensor, self.tag_for(name if index is None else index))
        if name == "to":
            copy = kwargs.pop("copy", False)
            if args[1:] and isinstance(args[1], Tensor):
                return self.transfer(tensor, tag_of(args[1]), args[1].dtype, copy)
            target, dtype, *_ = torch._C._nn._parse_to(*args[1:], **kwargs)
            if target is None or target.type != "meta":
                return self.transfer(
                    tensor, self.tag_for(target) if target else device, dtype, copy
                )

        if kwargs.get("device") is None:
            devices = map(tag_of, tensors_in(args, *kwargs.values()))
            with self.creating_on(next(filter(None, devices), None)):
                result = function(*args, **kwargs)
            return tagged(result, device) if name == "__deepcopy__" else result
        if device := self.tag_for(kwargs["device"]):
            kwargs["device"] = "cpu"
        if name in ("as_tensor", "tensor") and tensor is not None:
            return self.transfer(tensor, device, kwargs.get("dtype"), copy=name == "tensor")
        with self.creating_on(device):
            return tagged(function(*args, **kwargs), device)

    def tag_for(self, device):
        device = torch.device("cuda", device) if type(device) is int else torch.device(device)
        if device.type != "cuda":
            return None
        index = self.current if device.index is None else device.index
        if index >= self.count:
            raise RuntimeError("CUDA error: invalid device ordinal")
        return torch.device("cuda", index)

    def transfer(self, tensor, device, dtype=None, copy=False):
        if device == tag_of(tensor):
            return tensor.to(dtype or tensor.dtype, copy=copy)
        self.kernels.waits += 1
        return Transfer.apply(tensor, device).to(dtype or tensor.dtype)

    @contextmanager
    def creating_on(self, device):
        before, self.kernels.default = self.kernels.default, device
        try:
            yield
        finally:
            self.kernels.default = before

    def selecting(self, device):
        """In place of `torch.cuda.device`."""
        return patch.object(self, "current", self.tag_for(device).index)


@contextmanager
def imitated_gpu(count=1):
    """Within this block PyTorch finds `count` GPUs. It yields the `Kernels`, with their counts."""
    kernels = Kernels()
    calls, autocast, fork_rng = Calls(kernels, count), torch.autocast, torch.random.fork_rng
    replacements = {
        "cuda.is_available": lambda: True,
        "cuda.device_count": lambda: count,
        "cuda.device": calls.selecting,
        "cuda.is_bf16_supported": lambda including_emulation=True: True,
        "cuda.is_current_stream_capturing": lambda: False,
        "cuda.synchronize": lambda device=None: None,
        # It has the CPU's random numbers and the CPU's autocast.
        "cuda.manual_seed": lambda seed: None,
        "random.fork_rng": lambda devices=None, **_: fork_rng([]),
        "autocast": lambda device_type, *args, **kwargs: autocast("cpu", *args, **kwargs),
    }
    importlib.import_module("torch._dynamo")  # Optimisers import it, and it would keep the patches.
    with ExitStack() as stack:
        for name, replacement in replacements.items():
            stack.enter_context(patch(f"torch.{name}", replacement))
        stack.enter_context(kernels)
        stack.enter_context(calls)
        yield kernels


_for_the_worker_s_life = ExitStack()


def start_worker(*arguments):
    """In place of the start of a worker process, which inherits no patch and no mode."""
    _for_the_worker_s_life.enter_context(imitated_gpu())
    start_real_worker(*arguments)
