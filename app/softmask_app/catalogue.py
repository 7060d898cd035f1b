"""The models that a server offers. Its starter chooses them, and no request can add one."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import softmask
from softmask import InputError, Model
from softmask_app.names import title_of
from softmask_app.worker import on_worker, while_loading

# The paper's model. It needs no download, so the endpoints use it unless the server's starter chose another.
RESTAURANT_MODEL = "soft-mask"


class DeferredModel(Model):
    """A model that is loaded when it is first asked for more than the attributes which are `known` beforehand."""

    def __init__(self, load: Callable[[], Model], **known: Any) -> None:
        vars(self).update(known)
        self._load = cache(load)

    @property
    def fields(self) -> dict[str, list[str]]:
        known: dict[str, list[str]] = vars(self)["fields"]
        return known

    def __getattr__(self, name: str) -> Any:
        is_loaded = self._load.cache_info().currsize
        return getattr(self._load() if is_loaded else while_loading(self._load), name)


def _deferred(name: str, device: str) -> Model:
    """Return a shipped diffusion model that isn't loaded yet. Such a model lacks nothing, and has no twin."""
    known = asdict(softmask.describe(f"shipped:{name}"))
    return DeferredModel(partial(softmask.load, f"shipped:{name}", device), lacks={}, twin=None, **known)


def is_untrained(model: Model) -> bool:
    """Tell whether a model is a pretrained masked LM that was never trained for diffusion."""
    return "training" in model.lacks


def _bases(offered: dict[str, Model], device: str) -> dict[str, Model]:
    """Return each trained model's base, by the model's label. None is loaded yet, and models share a common one."""
    names = {label: model.base for label, model in offered.items() if model.base and not is_untrained(model)}
    bases = {name: DeferredModel(partial(softmask.load, name, device)) for name in names.values()}
    return {label: bases[name] for label, name in names.items()}


@dataclass(frozen=True)
class Catalogue:
    """The models of one server, each under the label by which links and inputs name it."""

    offered: dict[str, Model]  # The page opens on the first, and so does a link that names none.
    default: str  # The label of the one that an endpoint uses if its caller names none.
    baselines: dict[str, Model]  # The left-to-right systems to compare with.
    bases: dict[str, Model]  # For each offered model that was trained on a pretrained one, that one as it came.
    missing: list[str]  # For each shipped model whose base isn't here, how to get it.

    @property
    def own(self) -> bool:
        """Whether the page opens on the user's own model."""
        return not self.offered[self.default].shipped

    @property
    def for_endpoints(self) -> dict[str, Model]:
        """The offered models, with the endpoints' default first."""
        return {self.default: self.offered[self.default]} | self.offered


def catalogue_of(model: str | None, device: str) -> Catalogue:
    """Load `model`, which by default is the restaurant model, and offer the shipped ones beside it."""
    first = on_worker(softmask.load, RESTAURANT_MODEL if model is None else model, device)
    if first.shipped:
        chosen = {first.name: first}
    else:
        chosen = {f"{mine.name} (yours)": mine for mine in (first, first.twin) if mine}
    default = next(iter(chosen))
    if first.name in softmask.shipped_models():
        first.name = default  # A user's model of this name would capture the shipped model's links.

    shipped = {}
    missing = []
    for name in (*softmask.shipped_models("adapter"), *softmask.shipped_models("small")):
        try:
            shipped[name] = chosen.get(name) or _deferred(name, device)
        except InputError as error:
            missing.append(f"{title_of(name)} is not on offer. {error}")
    baselines = {
        name: chosen.get(name) or on_worker(softmask.load, f"shipped:{name}", device)
        for name in softmask.shipped_models("baseline")
    }
    offered = shipped if model is None else chosen | shipped
    return Catalogue(offered, default, baselines, _bases(offered, device), missing)
