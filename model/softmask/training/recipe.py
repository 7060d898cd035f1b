"""A recipe holds everything about a small model's run but its data, its seed and its budget."""

from dataclasses import dataclass, field

from softmask.core.schedule import Schedule
from softmask.core.transformer import Architecture
from softmask.diffusion.settings import SamplerSettings, Writing
from softmask.diffusion.variant import STANDARD, Variant
from softmask.training.objective import Objective
from softmask.training.optimizer import Rates

# Below this many tokens, the standard network is slower and no better.
_SMALL_CORPUS = 100_000


@dataclass(frozen=True)
class Recipe:
    """How a small model is built and trained. The defaults made the shipped models."""

    schedule: Schedule = field(default_factory=Schedule)
    architecture: Architecture = field(default_factory=Architecture)
    objective: Objective = field(default_factory=Objective)
    batch_tokens: int = 1600  # A batch holds up to this many tokens.
    batch_texts: int | None = None  # If this is given, a batch holds up to this many texts instead.
    muon_rate: float | None = 0.012  # Without it, AdamW trains everything.
    adam_rate: float = 0.012
    rates: Rates = field(default_factory=Rates)
    steps: int | None = None  # The budget of a run that is given no other.
    variant: Variant = STANDARD

    @property
    def writing(self) -> Writing:
        """The settings that the model will write with. They were tuned on E2E's dev set, for about human variety."""
        noise = "gaussian" if self.schedule.buckets == 1 else "soft-mask"
        settings = SamplerSettings()
        if self.variant.rounds:
            settings = SamplerSettings(name="clamping", pace=1.0)
        elif noise == "gaussian":
            settings = SamplerSettings(pace=1.0, margin=2.3, rarity=0.8, revision=2.2, persistence=0.4)
        return Writing({noise: settings})


PRESETS = {
    "small": Recipe(
        architecture=Architecture(width=96, layers=3, heads=4, hidden=256, latent=48),
        batch_tokens=600,
        rates=Rates(warmup=10),
    ),
    "standard": Recipe(),
    # §6.3 gives 80M parameters but no shape: this is 11 layers of BERT-base's, 79M with E2E's vocabulary.
    "paper": Recipe(
        architecture=Architecture(width=768, layers=11, heads=12, hidden=3072, latent=128, dropout=0.1),
        objective=Objective("two-term", mistakes=0),
        batch_texts=32,
        muon_rate=None,
        adam_rate=3e-4,
        rates=Rates(warmup=1000, fall=0.95),
        steps=20_000,
    ),
}


def preset_for(tokens: int) -> str:
    """Return the name of the preset that suits a corpus of so many tokens."""
    return "small" if tokens < _SMALL_CORPUS else "standard"
