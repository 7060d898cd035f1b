"""Time the sampler beside GPT-2 and other rivals. It downloads GPT-2 once."""

import json
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_device, add_model
from softmask_app.cli.progress import progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--rounds", type=int, default=5, help="each time is the median of this many (default 5)")
    parser.add_argument("--quick", action="store_true", help="one round, against GPT-2 alone")
    parser.add_argument("--json", action="store_true")
    add_device(parser)


def run(arguments: Namespace) -> None:
    with progress_bar("timing", "") as show:
        found = softmask.benchmark(
            arguments.model, rounds=arguments.rounds, quick=arguments.quick, device=arguments.device, on_progress=show
        )
    if arguments.json:
        print(json.dumps(found))
        return
    sizes = ", ".join(f"{name} {count / 1e6:.1f}M" for name, count in found["parameters"].items())
    print(f"{found['model']} at {found['steps']} steps on the {found['device']}, with {found['threads']} threads.")
    print(
        f"GPT-2's time over ours: {found['vs_gpt2_one']:.2f}× for one sentence, {found['vs_gpt2_fifty']:.2f}× for 50."
    )
    if "vs_plain_unmasking" in found:
        print(f"A plain unmasking loop's time on the same base, over ours: {found['vs_plain_unmasking']:.2f}×.")
    print(f"Speed depends on the sizes: {sizes}.")
    if "control_cost" not in found:
        return
    costs = ", ".join(f"{name} {cost:.1f}×" for name, cost in found["control_cost"].items())
    print(f"Diffusion-LM's time over ours: {found['vs_diffusion_lm']:.0f}× for 50 sentences.")
    print(f"The sampler reaches {found['matmul_share']:.0%} of a large matmul's FLOP/s.")
    print(f"A control's time over a free sentence's: {costs}.")
    print(f"Training: {found['training_tokens_per_second']:,.0f} tokens a second.")
