"""`complete`: continue a text with a language model."""

import argparse
import unicodedata

from tictacformer.cli.common import Commands, add_command, add_json_option, print_json

DEFAULT_TOKENS, DEFAULT_CHARACTERS = 30, 300
# At the game's lower temperature, text soon repeats itself.
TEMPERATURE = 0.8


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "complete",
        run,
        "continue a text with GPT-2, or with a character model of your own",
        'complete "The cat sat on the"',
        'complete "Once upon a time" --model distilbert/distilgpt2 --tokens 50 --seed 1',
    )
    parser.add_argument("text", metavar="TEXT", help="the prompt; it may be empty")
    parser.add_argument(
        "--model",
        default="gpt2",
        help="gpt2, the default, a 550 MB download; another GPT-2's name on the Hugging Face Hub; "
        "a folder in that format; or a checkpoint from train --text",
    )
    parser.add_argument(
        "--tokens",
        type=int,
        metavar="N",
        help=f"the most to add ({DEFAULT_TOKENS}, or {DEFAULT_CHARACTERS} for a character model)",
    )
    parser.add_argument(
        "--temperature",
        type=float,
        default=TEMPERATURE,
        metavar="T",
        help="from 0 to 2 (%(default)s)",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="for the same text every time")
    add_json_option(parser)


def run(options: argparse.Namespace) -> None:
    from tictacformer.language import load_language_model
    from tictacformer.language.generation import check_sampling

    check_sampling(options.tokens or 0, options.temperature, options.seed)  # before any download
    loaded, tokens = load_language_model(options.model), options.tokens
    if tokens is None:
        tokens = DEFAULT_CHARACTERS if loaded.alphabet else DEFAULT_TOKENS
    pieces = loaded.generate(options.text, tokens, options.temperature, options.seed)
    if options.json:
        print_json({"text": options.text + "".join(pieces)})
        return
    print(options.text, end="", flush=True)
    for piece in pieces:
        print("".join(map(_harmless, piece)), end="", flush=True)
    print()


def _harmless(character: str) -> str:
    """A model can write any byte, and a terminal would obey a control character."""
    is_control = unicodedata.category(character) == "Cc" and character not in "\n\t"
    return ascii(character)[1:-1] if is_control else character
