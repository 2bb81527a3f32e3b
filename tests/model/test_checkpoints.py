import errno
import json
import os
import pickle
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import FIXTURES, MID_GAME

import tictacformer
from tictacformer import InputError, ModelConfig, load, predict, save
from tictacformer.model.transformer import untrained
from tictacformer.storage.checkpoint import load_checked, read_info

PATH = Path("model.safetensors")
GOOD = FIXTURES / "run-v1" / "2-head.safetensors"
NEWER = FIXTURES / "run-v2" / "mine.safetensors"


def rewritten(change_fields=None, change_tensors=None, source=GOOD):
    with safetensors.safe_open(source, "pt") as file:
        fields = json.loads(file.metadata()["tictacformer"])
    tensors = safetensors.torch.load(source.read_bytes())
    (change_fields or len)(fields)
    (change_tensors or len)(tensors)
    return safetensors.torch.save(tensors, {"tictacformer": json.dumps(fields)})


def test_a_model_comes_back_as_it_was_saved():
    model = untrained(ModelConfig(depth=2, width=16, heads=4, mlp=False))
    save(model, PATH, {"seed": 7})
    again = load(PATH)
    assert (again.config, again.training, again.device.type) == (model.config, False, "cpu")
    torch.testing.assert_close(again.state_dict(), model.state_dict(), atol=0, rtol=0)
    info = read_info("model")
    assert (info.training, info.package_version) == ({"seed": 7}, tictacformer.__version__)


def test_the_version_1_fixture_opens_and_gives_its_recorded_logits():
    expected = json.loads((FIXTURES / "run-v1" / "logits.json").read_text())
    assert predict(load(GOOD), MID_GAME).logits.tolist() == pytest.approx(expected, abs=1e-4)


def test_the_version_2_fixture_opens_and_gives_its_own_reference_logits():
    model, warning = load_checked(NEWER)
    assert (model.config.activation, model.config.positions, warning) == ("gelu", "rotary", None)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_precision_is_saved_as_float32(dtype):
    model = untrained(ModelConfig()).to(dtype)
    save(model, PATH)
    again, warning = load_checked(PATH)
    assert torch.equal(again.embed.weight, model.embed.weight.float())
    assert (model.embed.weight.dtype, warning) == (dtype, None)


def test_what_could_not_be_loaded_is_not_saved():
    model = untrained(ModelConfig())
    model.embed.weight.data[0, 0] = torch.nan
    with pytest.raises(InputError, match="blown up"):
        save(model, PATH)
    assert not PATH.exists()


def test_shipped_names_work_in_any_letter_case():
    assert not load("IMITATION/no-mlp").config.mlp
    with pytest.raises(InputError, match="one of: 1-head, 2-head"):
        load("3-head")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


BAD_FILES = {
    "it is empty": lambda: b"",
    "cut short": lambda: GOOD.read_bytes()[:-9],
    "not a safetensors file": lambda: (2**60).to_bytes(8, "little") + b"{}",
    "is a pickle": lambda: pickle.dumps(Trap()),
    "not a tictacformer checkpoint": lambda: safetensors.torch.save({"w": torch.ones(1)}),
    "metadata is not JSON": lambda: safetensors.torch.save({}, {"tictacformer": "[" * 10**5}),
    "format version is '2'": lambda: rewritten(lambda f: f.update(format_version="2")),
    "Upgrade tictacformer": lambda: rewritten(lambda f: f.update(format_version=99)),
    "does not describe a model": lambda: rewritten(lambda f: f.update(config=[])),
    "width must be": lambda: rewritten(lambda f: f["config"].update(width=10**9)),
    "depth must be": lambda: rewritten(lambda f: f["config"].update(depth=10**9)),
    "not the float32 weights": lambda: rewritten(lambda f: f["config"].update(width=128)),
    "not the float32": lambda: rewritten(None, lambda t: t.pop("embed.weight"), NEWER),
    "reference logits": lambda: rewritten(lambda f: f["reference"].pop("logits"), None, NEWER),
    "NaN": lambda: rewritten(None, lambda t: t["embed.weight"].fill_(torch.nan)),
    "weights beyond": lambda: rewritten(None, lambda t: t["embed.weight"].fill_(1e30)),
}


@pytest.mark.parametrize("reason", BAD_FILES)
def test_a_bad_checkpoint_is_refused_by_name(reason):
    PATH.write_bytes(BAD_FILES[reason]())
    with pytest.raises(InputError, match=f"model.safetensors.*{reason}"):
        load(PATH)
    assert not Path("unpickled").exists()


def test_a_file_from_torch_save_is_called_a_pickle():
    torch.save({"w": torch.ones(1)}, PATH)
    with pytest.raises(InputError, match="is a pickle"):
        load(PATH)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=4,
)
FIELDS = ["format", "format_version", "config", "training", "package_version", "reference"]


@st.composite
def damaged_files(draw):
    source = draw(st.sampled_from([GOOD, NEWER]))
    if draw(st.booleans()):
        change = {draw(st.sampled_from([*FIELDS, *vars(ModelConfig())])): draw(JSON)}
        return rewritten(
            lambda f: (f if change.keys() <= {*FIELDS} else f["config"]).update(change),
            None,
            source,
        )
    content = bytearray(source.read_bytes())
    for at in draw(st.lists(st.integers(0, len(content) - 1), min_size=1, max_size=3)):
        content[at] = draw(st.integers(0, 255))
    return bytes(content)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)
@given(damaged_files())
def test_any_damage_gives_a_working_model_or_a_clear_error(content):
    PATH.write_bytes(content)
    try:
        model, _ = load_checked(PATH)
    except InputError as error:
        assert PATH.name in str(error)
    else:
        assert sum(predict(model, MID_GAME).move_probabilities.values()) == pytest.approx(1)


def test_a_full_disk_leaves_the_old_file_whole(monkeypatch):
    save(untrained(ModelConfig()), PATH)
    before = PATH.read_bytes()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        save(untrained(ModelConfig(), seed=1), PATH)
    assert PATH.read_bytes() == before
    assert list(Path().iterdir()) == [PATH]
