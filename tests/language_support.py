"""A GPT-2 with random weights, small enough to make on the spot."""

import torch
from tokenizers import ByteLevelBPETokenizer


def tiny_gpt2(folder, **settings):
    """Have Hugging Face write one into `folder`, and return its model."""
    from transformers import GPT2Config, GPT2LMHeadModel

    tokenizer = ByteLevelBPETokenizer()
    words = "The cat sat on the mat. Mr Mrs met Later, When Mary and John went to store gave drink"
    tokenizer.train_from_iterator(
        [words] * 2, special_tokens=["<|endoftext|>"], show_progress=False
    )
    sizes = {"n_positions": 64, "n_embd": 24, "n_layer": 2, "n_head": 4}
    config = GPT2Config(
        vocab_size=tokenizer.get_vocab_size(), bos_token_id=0, eos_token_id=0, **sizes | settings
    )
    torch.manual_seed(0)
    model = GPT2LMHeadModel(config).eval()
    for parameter in model.parameters():  # Biases and LayerNorms too, so that each one counts.
        torch.nn.init.normal_(parameter, std=0.5)
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return model
