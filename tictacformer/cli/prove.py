"""`prove`"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tictacformer.cli.common import MODEL_HELP, Commands, add_command, add_json_option, print_json
from tictacformer.storage.files import check_free

if TYPE_CHECKING:
    from tictacformer.proof.record import Proof


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "prove",
        run,
        "decide whether a one-block model plays well after every legal game",
        "prove 2-head",
        "prove runs/2-head --out runs/2-head.proof.json",
        "prove runs/2-head --repair runs/repaired.safetensors",
    )
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--out", type=Path, metavar="FILE", help="also write the result, as JSON")
    parser.add_argument(
        "--repair",
        type=Path,
        metavar="NEW",
        help="train a copy on its weakest contexts, save it as this checkpoint, and prove that",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace those files")
    add_json_option(parser)


def run(options: argparse.Namespace) -> None:
    from tictacformer.proof.prover import prove
    from tictacformer.proof.repair import repair
    from tictacformer.storage.checkpoint import Checkpoint, read_info

    check_free(*filter(None, (options.out, options.repair)), overwrite=options.overwrite)
    name = options.model
    if options.repair:
        model, steps = repair(name, progress=True)
        # A repair labels every position, so none is held out any more.
        training = read_info(name).training
        steps += training.get("repair_steps", 0)
        Checkpoint.of(model).write(
            options.repair, training | {"holdout": 0.0, "repair_steps": steps}
        )
        name = str(options.repair)
    try:
        proof = prove(name, resume_in="runs", progress=True)
    except KeyboardInterrupt:
        print(f"\nProving {name} again will go on from here.", end="", file=sys.stderr)
        raise
    if options.json:
        print_json({"model": name, **proof.as_json()})
    else:
        print(f"{name} (weights {proof.sha256[:16]})")
        for claim in ("safe", "best"):
            print(f"{claim}: {_verdict(proof, claim)}")
    if options.out:
        proof.write(options.out)


def _verdict(proof: "Proof", claim: str) -> str:
    weakest = proof.weakest[claim]
    where = f'after "{weakest.moves}"' if weakest.moves else "on the empty board"
    if proof.holds(claim):
        return (
            f"proved, for all {proof.windows:,} contexts. The least margin is "
            f"{weakest.margin:.4f}, and {proof.rounding:.2g} is allowed for rounding.\n"
            f"  It is least {where}, over {weakest.token}."
        )
    outcome = "no. It goes wrong" if weakest.wrong else "not proved. Rounding could decide"
    return f"{outcome} {where}.\n  {weakest.explanation}"
