"""A checkpoint opens as the model that was saved, or not at all."""

import json
import pickle
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import FIXTURES, MID_GAME

from tictacformer import InputError, ModelConfig, Transformer, load, predict, save
from tictacformer.language import load_language_model
from tictacformer.model.transformer import Attention, untrained
from tictacformer.storage.checkpoint import TEXT_FORMAT, Checkpoint, locate, open_model, read_info
from tictacformer.storage.weights import load_weights

PATH = Path("model.safetensors")
V1, V2 = FIXTURES / "run-v1" / "2-head.safetensors", FIXTURES / "run-v2" / "mine.safetensors"
SMALL, TEXT = ModelConfig(width=8), ModelConfig(width=8, vocab_size=3, context_length=4)


def rewritten(source, change_fields=len, change_tensors=len):
    with safetensors.safe_open(source, "pt") as file:
        fields = json.loads(file.metadata()["tictacformer"])
    change_fields(fields)
    change_tensors(tensors := safetensors.torch.load(source.read_bytes()))
    return safetensors.torch.save(tensors, {"tictacformer": json.dumps(fields)})


def test_a_model_comes_back_as_it_was_saved():
    model = untrained(ModelConfig(depth=2, width=16, heads=4, mlp=False))
    save(model, PATH, {"seed": 7})
    again = load(PATH)
    assert (again.config, again.training, again.device.type) == (model.config, False, "cpu")
    torch.testing.assert_close(again.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert read_info("model").training == {"seed": 7}


def test_earlier_versions_open_and_keep_their_checksum():
    expected = json.loads((V1.parent / "logits.json").read_text())
    assert predict(V1, MID_GAME).logits.tolist() == pytest.approx(expected, abs=1e-4)
    assert Checkpoint.of(load(V2)).fields["reference"]["sha256"].encode() in V2.read_bytes()
    for path in (FIXTURES / f"character-model-v{version}.safetensors" for version in (1, 2)):
        text = load_language_model(path)
        checksum = Checkpoint.of(text.model, text.alphabet).fields["reference"]["sha256"]
        assert checksum.encode() in path.read_bytes()


def test_save_replaces_a_checkpoint_and_nothing_else():
    PATH.write_text("my thesis")
    with pytest.raises(InputError, match="exists"):
        save(untrained(SMALL), PATH)
    assert PATH.read_text() == "my thesis"
    PATH.write_bytes(V1.read_bytes())
    save(blown_up := untrained(SMALL), PATH)
    blown_up.embed.weight.data[0, 0] = torch.nan
    with pytest.raises(InputError, match="blown up"):
        save(blown_up, PATH)
    assert load(PATH).config == SMALL


BAD_FILES = {
    "it is empty": lambda: b"",
    "cut short": lambda: V1.read_bytes()[:-9],
    "is a pickle": lambda: pickle.dumps({"w": 1}),
    "not a tictacformer checkpoint": lambda: safetensors.torch.save({"w": torch.ones(1)}),
    "metadata is not JSON": lambda: safetensors.torch.save({}, {"tictacformer": "[" * 10**5}),
    "Upgrade": lambda: rewritten(V1, lambda f: f.update(format_version=99)),
    "config is a list": lambda: rewritten(V1, lambda f: f.update(config=[])),
    "depth must be": lambda: rewritten(V1, lambda f: f["config"].update(depth=1000)),
    "field 'swiglu'": lambda: rewritten(V1, lambda f: f["config"].update(swiglu=True)),
    "tensors are not": lambda: rewritten(V1, len, lambda t: t.pop("embed.weight")),
    "NaN": lambda: rewritten(V1, len, lambda t: t["embed.weight"].fill_(torch.nan)),
    "logits is missing": lambda: rewritten(V2, lambda f: f["reference"].pop("logits")),
    "SHA-256": lambda: rewritten(V2, lambda f: f["config"].update(causal=False)),
}


@pytest.mark.parametrize("reason", BAD_FILES)
def test_a_bad_checkpoint_is_refused_by_name(reason):
    PATH.write_bytes(BAD_FILES[reason]())
    with pytest.raises(InputError, match=f"model.safetensors.*{reason}"):
        load(PATH)


def test_one_flipped_bit_gives_no_answer(refused):
    content = bytearray(locate("2-head").read_bytes())
    content[-4] ^= 1  # the last bit of one weight, which moves no logit by more than rounding
    PATH.write_bytes(content)
    for command in ("predict 5 --model", "explain 5 --model", "evaluate", "export --out new"):
        assert "SHA-256" in refused(*command.split(), PATH)
    with pytest.raises(InputError, match="SHA-256"):
        load(PATH, into=untrained(ModelConfig(heads=2)))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)
FIELDS = {"format", "format_version", "config", "training", "package_version", "reference"}


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(sorted([*FIELDS, *vars(SMALL)])), JSON, st.integers(0), st.integers(0, 255))
def test_any_damage_gives_the_same_model_or_a_clear_error(key, value, at, byte):
    flipped = bytearray(V2.read_bytes())
    flipped[at % len(flipped)] = byte
    edited = rewritten(V2, lambda f: (f if key in FIELDS else f["config"]).update({key: value}))
    for content in (flipped, edited):
        PATH.write_bytes(content)
        try:
            assert (predict(PATH, MID_GAME).logits == predict(V2, MID_GAME).logits).all()
        except InputError as error:
            assert PATH.name in str(error)


def test_edited_code_opens_only_what_was_saved_with_it(monkeypatch):
    Checkpoint.of(untrained(TEXT), "abc").write(Path("text"), {})
    with monkeypatch.context() as edited:
        edited.setattr("tictacformer.model.transformer.activation", lambda _: torch.nn.SiLU())
        save(untrained(SMALL), PATH)
        assert load(PATH).config == SMALL
        for opened in (lambda: load("2-head"), lambda: open_model(Path("text"), TEXT_FORMAT, TEXT)):
            with pytest.raises(InputError, match=r"transformer\.py"):
                opened()
        with pytest.warns(UserWarning, match="logits"):
            asked_for = load("2-head", into=Transformer(ModelConfig(heads=2)))
    assert asked_for.embed.weight.equal(load("2-head").embed.weight)
    with pytest.raises(InputError, match=r"transformer\.py"):
        load(PATH)


def test_a_buffer_keeps_its_dtype_and_its_values(monkeypatch):
    def with_buffers(self, config, usual=Attention.__init__):
        usual(self, config)
        self.register_buffer("turns", torch.tensor([1 + 2j]))
        self.register_buffer("hidden", torch.tensor([-torch.inf]))
        self.register_buffer("calls", torch.tensor(0))

    monkeypatch.setattr(Attention, "__init__", with_buffers)
    assert predict("2-head", "X0 O4 X1").top_move == 2  # The logits do not depend on them.
    model = untrained(TEXT)
    model.block(0).attention.calls += 2**24 + 1
    Checkpoint.of(model, "abc").write(PATH, {})
    again = open_model(PATH, TEXT_FORMAT, TEXT)
    torch.testing.assert_close(again.state_dict(), model.state_dict(), atol=0, rtol=0)
    version_1 = {name: tensor.real.float() for name, tensor in model.state_dict().items()}
    load_weights(again, version_1, None, PATH)
    assert again.block(0).attention.turns.item() == 1 + 2j
