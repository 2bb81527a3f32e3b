"""`export`: a model as a Hugging Face GPT-2 folder."""

import argparse
from pathlib import Path

from tictacformer.cli.common import MODEL_HELP, Commands, add_command


def add_parser(commands: Commands) -> None:
    summary = "write a model as a Hugging Face GPT-2 folder"
    parser = add_command(commands, "export", run, summary, "export 2-head --out gpt2-2-head")
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--padding-side",
        choices=("right", "left"),
        default="right",
        help="where the tokenizer pads a batch (right); `generate` on a batch needs left",
    )


def run(options: argparse.Namespace) -> None:
    from tictacformer.interpret.export import export_gpt2

    folder = export_gpt2(options.model, options.out, padding_side=options.padding_side)
    print(f"Wrote {folder}.")
