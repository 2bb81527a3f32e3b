"""Train a good player with plain PyTorch: `python examples/train_from_scratch.py [STEPS]`."""

import sys

import numpy as np
import torch

import tictacformer

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 3_000
FRESH, REPLAYED = 128, 128  # windows in a step

torch.manual_seed(0)
torch.set_num_threads(1)  # The tensors are too small to gain from more.
rng = np.random.default_rng(0)

model = tictacformer.Transformer(tictacformer.ModelConfig(heads=2))
optimiser = torch.optim.AdamW(model.parameters(), lr=0.02, betas=(0.9, 0.99))
schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, total_iters=STEPS)
missed = torch.tensor([0])  # positions that the model lately got wrong; at first, the empty board

for step in range(1, STEPS + 1):
    # 1. A batch: random games, and games that end in the missed positions. Each place that shows a
    #    whole board is an example, labelled with the solver's best moves there.
    fresh = tictacformer.labelled_batch(FRESH, rng)
    again = tictacformer.labelled_batch(REPLAYED, rng, among=missed)
    tokens = torch.cat([fresh.tokens, again.tokens])  # [windows, 16]
    labelled = torch.cat([fresh.labelled, again.labelled])  # [windows, 16]
    best = torch.cat([fresh.best, again.best])[labelled]  # [examples, 20]
    positions = torch.cat([fresh.positions, again.positions])[labelled]

    # 2. Forward: a score for each token that could come next.
    logits = model(tokens)[labelled]  # [examples, 20]

    # 3. The loss: -log of the probability that the model put on the best moves.
    loss = -logits.log_softmax(1).masked_fill(~best, -torch.inf).logsumexp(1).mean()

    # 4. Backward: how each weight would change the loss.
    optimiser.zero_grad()
    loss.backward()

    # 5. The step: move each weight a little way downhill.
    optimiser.step()
    schedule.step()

    wrong = ~best.gather(1, logits.argmax(1, keepdim=True))[:, 0]
    missed = torch.cat([missed, positions[wrong]])[-20_000:]
    if step % 250 == 0:
        print(f"step {step:,}: loss {loss.item():.3f}")

tictacformer.save(model, "runs/from-scratch.safetensors")
print(f"Safe rate: {tictacformer.evaluate(model).short.safe:.2%}")
