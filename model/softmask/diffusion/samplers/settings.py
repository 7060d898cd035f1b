"""The numbers that a model's folder holds for its sampler."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SamplerSettings:
    """Those after `temperature` correct a draw, and clamping has no use for them. Bonuses and margins are in nats."""

    steps: int = 55
    # Above 1, the steps crowd towards t = 0, where the important words are decided.
    pace: float = 1.25
    temperature: float = 1.0
    # The temperature falls in a straight line to this share of its first value. Fading and ancestral draws start there.
    cooling: float = 0.6
    # Only words within `margin` × `temperature` of the likeliest can be drawn.
    margin: float = 2.9
    # Under a mask, each word gets this share of its surprisal as a bonus.
    rarity: float = 0.63
    # A word that shows has this taken from its logit.
    revision: float = 1.2
    # A word that a neighbour shows has this taken from its logit.
    echo: float = 5.0
    # The correlation of one step's noise with the next one's.
    persistence: float = 0.7

    def times(self, horizon: int) -> list[int]:
        """The `steps` + 1 distinct times of a run, from T down to 0."""
        steps = self.steps
        return [left + round((horizon - steps) * (left / steps) ** self.pace) for left in range(steps, -1, -1)]
