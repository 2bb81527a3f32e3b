from dataclasses import replace

import pytest
import torch
import transformers
from support import LONG_GAME, MID_GAME, PERFECT

from tictacformer import TOKEN_NAMES, InputError, ModelConfig, encode, format_game, load, predict
from tictacformer.data.generator import generate_games
from tictacformer.interpret import export_gpt2
from tictacformer.model.config import PAD
from tictacformer.model.transformer import Attention, untrained


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return str(export_gpt2("2-head", str(tmp_path_factory.mktemp("export") / "gpt2")))


@pytest.fixture(scope="module")
def tokenizer(folder):
    return transformers.AutoTokenizer.from_pretrained(folder)


def text_of(game):
    return f"START {format_game(game)}"


@pytest.mark.parametrize(
    "which",
    [
        "2-head",
        "no-pos",
        "no-MLP",
        ModelConfig(depth=2, width=48, heads=4),
        ModelConfig(activation="gelu", mlp_width=20),
        ModelConfig(activation="tanh", positions="sinusoidal"),
        ModelConfig(activation="none"),
        ModelConfig(activation="gelu-tanh"),
    ],
)
def test_gpt2_gives_our_logits(which):
    model = load(which) if isinstance(which, str) else untrained(which)
    tokens = torch.from_numpy(generate_games(200).last_contexts()).long()
    theirs = transformers.GPT2LMHeadModel.from_pretrained(export_gpt2(model, "gpt2"))
    with torch.no_grad():
        difference = theirs(tokens, attention_mask=tokens != PAD).logits - model(tokens)
    assert difference[tokens != PAD].abs().max() < 1e-4


def test_a_tied_compiled_half_precision_model_exports():
    model, tokens = untrained(ModelConfig()), torch.tensor([encode(MID_GAME)])
    model.unembed.weight = model.embed.weight
    folder = export_gpt2(torch.compile(model.bfloat16(), backend="eager"), "gpt2")
    theirs = transformers.GPT2LMHeadModel.from_pretrained(folder)(tokens).logits
    torch.testing.assert_close(theirs, model.float()(tokens), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"causal": False}, "causal mask"),
        ({"residual": False}, "residual"),
        ({"positions": "rotary"}, "rotary"),
        ({"norm": "after"}, "LayerNorm before"),
        ({"norm": "none"}, "LayerNorm before"),
    ],
)
def test_what_gpt2_cannot_express_is_refused(setting, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        export_gpt2(untrained(ModelConfig(**setting)), "gpt2")
    assert not list(tmp_path.iterdir())


def test_an_edited_model_is_refused(monkeypatch):
    replaced, hooked, standard = load("2-head"), load("2-head"), Attention.forward
    replaced.block(0).ln1 = torch.nn.Identity()
    resized = load("2-head")
    resized.config = replace(resized.config, mlp_width=64)
    hooked.block(0).mlp.register_forward_hook(lambda layer, inputs, output: output * 0.99)
    for edited in (replaced, resized, hooked):
        with pytest.raises(InputError, match="cannot express"):
            export_gpt2(edited, "gpt2")
    monkeypatch.setattr(Attention, "forward", lambda *arguments: standard(*arguments) / 2)
    with pytest.raises(InputError, match="cannot express"):
        export_gpt2(untrained(ModelConfig()), "gpt2")


def test_the_tokenizer_gives_our_tokens_and_the_text_back(tokenizer):
    assert len(tokenizer) == 20
    for game in (MID_GAME, LONG_GAME):
        assert tokenizer(text_of(game), truncation=True)["input_ids"] == encode(game)
    assert tokenizer.decode(encode(MID_GAME)) == text_of(MID_GAME)
    assert tokenizer.decode([PAD, 18, 5]).split() == ["PAD", "START", "X5"]
    assert tokenizer.encode("START X9 X5 a") == [18, PAD, 5, PAD]


def test_the_pipeline_plays_our_moves_until_the_context_is_full(folder):
    generate, model = transformers.pipeline("text-generation", folder), load("2-head")
    words = generate("START X4")[0]["generated_text"].split(" ")
    assert len(words) == 17
    for ply in range(2, 17):
        game = " ".join(words[1:ply])
        assert words[ply] == TOKEN_NAMES[predict(model, game).top_token]
    answer = generate(text_of(LONG_GAME), truncation=True)[0]["generated_text"]
    assert answer == f"{text_of(LONG_GAME)} {TOKEN_NAMES[predict(model, LONG_GAME).top_token]}"


def test_a_batch_gives_each_game_its_own_move_however_it_is_asked(folder, tokenizer, cli):
    games = [*map(PERFECT.after, range(11)), LONG_GAME]
    gpt2 = transformers.GPT2LMHeadModel.from_pretrained(folder)
    texts, model = [*map(text_of, games)], load("2-head")
    expected = [predict(model, game).top_token for game in games]
    padded = {"padding": True, "truncation": True, "return_tensors": "pt"}

    batch = tokenizer(texts, **padded)
    last = batch["attention_mask"].sum(1) - 1
    assert gpt2(**batch).logits[range(len(games)), last].argmax(1).tolist() == expected

    cli("export", "2-head", "--out", "left", "--padding-side", "left")
    batch = transformers.AutoTokenizer.from_pretrained("left")(texts, **padded)
    assert gpt2.generate(**batch, max_new_tokens=1)[:, -1].tolist() == expected
