"""Traces of a prompt, muted heads, and the prepared prompts."""

import copy

import pytest
import torch
from language_support import tiny_gpt2

from tictacformer import InputError
from tictacformer.language import examples, load_language_model
from tictacformer.language.examples import EXAMPLES, muting_cost
from tictacformer.language.tracing import mute_heads, trace_text


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    tiny_gpt2(folder := tmp_path_factory.mktemp("tiny"))
    return load_language_model(folder)


def test_muting_a_head_is_cutting_its_output_weights(tiny, monkeypatch):
    prompt, heads = EXAMPLES["name-mover"].prompt(tiny), ((0, 1), (1, 0), (1, 3))
    tokens, cut = torch.tensor([prompt.tokens]), copy.deepcopy(tiny.model).requires_grad_(False)
    for block, head in heads:
        cut.block(block).attention.output.weight[:, 6 * head : 6 * head + 6] = 0
    traced = torch.tensor(trace_text(tiny, prompt.tokens, heads).tensors["logits"])
    torch.testing.assert_close(traced, cut(tokens)[0])

    asked = []
    monkeypatch.setattr(examples, "mute_heads", lambda rows: asked.extend(rows) or mute_heads(rows))
    cost = muting_cost(tiny, prompt, heads)
    for found, model in ((cost.intact, tiny.model), (cost.muted, cut)):
        expected = model(tokens)[0, -1].softmax(0)[prompt.answer].item()
        assert found == pytest.approx(expected, rel=1e-3)
    assert len(set(cost.controls)) > 1
    for control in asked[2:]:
        assert sorted(block for block, _ in set(control) - set(heads)) == [0, 1, 1]


def test_tokens_are_labelled_visibly(tiny):
    words = trace_text(tiny, tiny.encode("The cat\n\té")).words
    assert words[:4] == ["The", "·cat", "↵", "\\t"]
    assert words[4:] == [f"#{token}" for token in tiny.encode("é")]


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_the_answer_is_a_token_of_the_earlier_name(example, tiny):
    for name in ("Mary", " Zoë  B ", "🐈"):
        prompt = example.prompt(tiny, name)
        assert prompt.tokens[prompt.source] == prompt.answer
        assert tiny.decode(prompt.tokens).startswith(f"{example.before} {' '.join(name.split())} ")
    for name in (" ", "🐈" * 3):
        with pytest.raises(InputError, match="Give a name"):
            example.prompt(tiny, name)


def test_the_real_heads_do_what_is_said_of_them(real_hub):
    gpt2 = load_language_model("gpt2")
    for example in EXAMPLES.values():
        prompt = example.prompt(gpt2)
        cost = muting_cost(gpt2, prompt, example.heads)
        assert cost.muted < 0.7 * min(cost.intact, *cost.controls)
        for name in (example.name, "Okonkwo"):
            prompt = example.prompt(gpt2, name)
            trace = trace_text(gpt2, prompt.tokens)
            assert trace.attention(examples.PREVIOUS_TOKEN_HEAD)[-2] > 0.9
            weights = trace.attention(example.heads[0])
            assert weights[prompt.source] > 0.3
            assert weights[1:].argmax() + 1 == prompt.source  # Idle attention rests on token 0.
