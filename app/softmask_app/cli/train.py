"""Train a model on a file of texts."""

import os
import pkgutil
import shlex
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace

import softmask
from softmask_app.cli.options import add_analyser, add_order, add_reading, add_run, add_vocabulary, read_corpus
from softmask_app.cli.progress import RESUME, progress_bar

_OPTIONS = (
    *("dev", "preset", "twin", "classifiers", "min_count", "max_words", "batch_tokens"),
    *("noise", "loss", "order", "entropy", "importance", "encoder"),
    *("system", "reverse", "base", "from_", "labels"),
    *("steps", "minutes", "seed", "resume", "device"),
)


def _function(name: str) -> object:
    """Import the function that the user names as module:function."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ArgumentTypeError(f"can't import {name!r} ({error}). Is its folder in PYTHONPATH?") from error


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(began=time.perf_counter())  # Importing PyTorch is part of the budget too.
    parser.add_argument("file", help="plain text, CSV, TSV, JSON Lines, or record||text lines")
    parser.add_argument("--out", required=True, help="a new folder for the model")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, help="about how long all of it takes (default 20)")
    budget.add_argument("--steps", type=int, help="exactly how long to train")
    parser.add_argument("--from", dest="from_", metavar="MODEL", help="fine-tune english, or a model made from it")
    base = "a masked language model to make a denoiser of; for fudge and pplm, the model whose transformer they steer"
    parser.add_argument("--base", help=base)
    parser.add_argument("--twin", action="store_true", help="train the twin with the other noise too")
    parser.add_argument("--classifiers", action="store_true", help="train the content and syntax controls too")
    add_analyser(parser)
    parser.add_argument("--dev", help="texts for the dev loss (default: held out from the file)")
    parser.add_argument("--preset", help="small, standard or paper (default: small or standard, by the corpus's size)")
    parser.add_argument("--noise", default="soft-mask", help="soft-mask (default) or gaussian")
    parser.add_argument("--loss", help="plain, two-term (the paper's), or l2 (Diffusion-LM's); default: the preset's")
    add_order(parser)
    parser.add_argument("--entropy", default="surprisal", help="surprisal (default), or Eq. 7 as printed")
    own = "your own function from a sentence's words to their scores, in a module that Python can import"
    parser.add_argument("--importance", type=_function, metavar="MODULE:FUNCTION", help=own)
    parser.add_argument(
        "--encoder", help="a masked language model for the latents, such as google-bert/bert-base-cased"
    )
    parser.add_argument("--batch-tokens", type=int, help="of a step, over all processes (default: the preset's)")
    group = parser.add_argument_group("left-to-right systems")
    systems = "transformer, fudge, pplm, lstm-seq2seq, csm-rnn, ngram-additive or ngram-multiplicative"
    group.add_argument("--system", default="diffusion", help=f"diffusion (default), {systems}")
    group.add_argument("--reverse", action="store_true", help="lstm-seq2seq reads its record backwards")
    group.add_argument("--labels", help="for fudge: the file that `softmask label` made from the corpus")
    add_vocabulary(parser)
    add_run(parser)
    add_reading(parser)


def run(arguments: Namespace) -> None:
    corpus, train = read_corpus(arguments.file, arguments), softmask.train
    corpus.seconds = time.perf_counter() - arguments.began
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    analyser = softmask.Analyser(arguments.tagger, arguments.parser)
    with progress_bar("step", RESUME) as show:
        folder = train(corpus, arguments.out, analyser=analyser, on_progress=show, **options)
    if os.environ.get("RANK", "0") == "0":
        place = f"./{folder}" if str(folder) in softmask.shipped_models("small") else str(folder)
        print(f"Saved, with its loss curve in {folder / 'loss.svg'}.", file=sys.stderr)
        print(f"Open it with: softmask serve --model {shlex.quote(place)}", file=sys.stderr)
