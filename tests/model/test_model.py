import pytest
import torch
from model_support import scrambled
from support import LONG_GAME, MID_GAME

from tictacformer import InputError, ModelConfig, encode, parse_game
from tictacformer.model.config import PAD, VARIANTS
from tictacformer.model.transformer import untrained

TOKENS = torch.tensor([encode(MID_GAME)])


@pytest.mark.parametrize("variant", VARIANTS)
def test_size_and_shape(variant):
    model = untrained(VARIANTS[variant])
    assert model.parameter_count < 15_000
    assert model(torch.tensor([encode(LONG_GAME)] * 3)).shape == (3, 16, 20)


def test_each_ablation_differs_from_one_head_in_one_field():
    whole = vars(VARIANTS["1-head"]).items()
    assert [len(vars(config).items() - whole) for config in VARIANTS.values()] == [0, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("variant", ["1-head", "2-head", "no-causal"])
def test_attention_equals_torch_s_own(variant):
    model = scrambled(VARIANTS[variant])
    ours, cache = model.block(0).attention, model.run_with_cache(TOKENS)
    theirs = torch.nn.MultiheadAttention(32, model.config.heads, batch_first=True)
    projections = (ours.query, ours.key, ours.value)
    theirs.in_proj_weight.data = torch.cat([layer.weight for layer in projections]).detach()
    theirs.in_proj_bias.data = torch.cat([layer.bias for layer in projections]).detach()
    theirs.out_proj.load_state_dict(ours.output.state_dict())
    future = torch.ones(7, 7).triu(1).bool() if model.config.causal else None
    x = cache["blocks.0.ln1"]
    output, pattern = theirs(x, x, x, attn_mask=future, average_attn_weights=False)
    torch.testing.assert_close(cache["blocks.0.attn_out"], output)
    torch.testing.assert_close(cache["blocks.0.pattern"], pattern)


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_no_causal_sees_the_future_and_none_sees_padding(variant):
    model = scrambled(VARIANTS[variant])
    alone, padded = model(TOKENS), model(torch.cat([TOKENS, torch.full((1, 5), PAD)], 1))
    torch.testing.assert_close(padded[:, :7], alone)
    unchanged = torch.allclose(model(TOKENS[:, :4]), alone[:, :4], atol=1e-5)
    assert unchanged == (variant != "no-causal")
    assert model(torch.full((1, 3), PAD)).isfinite().all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_no_pos_cannot_tell_two_orders_apart(variant):
    games = torch.tensor([encode(parse_game(text)) for text in ("5 6 4 3 0", "4 3 5 6 0")])
    first, second = scrambled(VARIANTS[variant])(games)[:, -1]
    assert torch.allclose(first, second, atol=1e-5) == (variant == "no-pos")


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_no_mlp_leaves_the_stream_as_attention_left_it(variant):
    cache = scrambled(VARIANTS[variant]).run_with_cache(TOKENS)
    same = torch.equal(cache["blocks.0.resid_mid"], cache["blocks.0.resid_post"])
    assert same == (variant == "no-MLP")


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_no_res_forgets_the_input_when_attention_says_nothing(variant):
    def silence(name, tensor):
        return tensor * 0 if name.endswith("attn_out") else tensor

    logits = scrambled(VARIANTS[variant])(TOKENS, silence)[0]
    assert torch.allclose(logits[1], logits[2], atol=1e-5) == (variant == "no-res")


def test_the_cache_names_every_tensor_and_they_add_up():
    model = scrambled(ModelConfig(depth=2, width=48, heads=4))
    cache = model.run_with_cache(TOKENS)
    assert torch.equal(cache["logits"], model(TOKENS))
    assert cache["blocks.1.q"].shape == (1, 4, 7, 12)
    writes = [t for name, t in cache.items() if name.endswith(("embed", "attn_out", "mlp_out"))]
    assert len(writes) == 6
    torch.testing.assert_close(sum(writes), cache["blocks.1.resid_post"])


@pytest.mark.parametrize("positions", ["learned", "sinusoidal", "rotary"])
def test_no_hook_or_cache_can_change_the_weights(positions):
    model = untrained(ModelConfig(positions=positions, norm="none"))
    before = model(TOKENS)
    with torch.no_grad():
        model(TOKENS, lambda name, tensor: tensor.add_(1))
    for tensor in model.run_with_cache(TOKENS).values():
        tensor.add_(1)
    assert torch.equal(model(TOKENS), before)


@pytest.mark.parametrize("fields", [{"heads": 3}, {"depth": 0}, {"mlp": "no"}, {"norm": "pre"}])
def test_a_bad_config_is_refused(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        ModelConfig(**fields)


@pytest.mark.parametrize("positions", ["learned", "sinusoidal", "rotary"])
def test_padding_on_the_left_gives_the_unpadded_answer(positions):
    model = scrambled(ModelConfig(positions=positions))
    padded = torch.cat([torch.full((1, 3), PAD), TOKENS], 1)
    torch.testing.assert_close(model(padded)[:, 3:], model(TOKENS))
