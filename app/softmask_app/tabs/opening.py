"""The run that the Generate tab opens on.

A model on a pretrained base takes longer to load than all the rest of the server. So the first page comes with a run of
the restaurant model, and asks for the proper one. Later pages come with that.
"""

import gradio as gr

from softmask import Sample
from softmask_app import links
from softmask_app.catalogue import RESTAURANT_MODEL, DeferredModel
from softmask_app.names import title_of
from softmask_app.player.stage import show_samples
from softmask_app.tabs.models import Models
from softmask_app.tabs.settings import OPENING_SEED
from softmask_app.worker import on_worker, while_loading


def _shown(sample: Sample, *remarks: str) -> str:
    return show_samples([sample], [links.query_of(sample)], remarks=remarks, opening=True)


class Opening:
    """`value` is what the stage starts with, and `is_stand_in` tells the server whether a page's is the proper run."""

    def __init__(self, models: Models) -> None:
        self._model = models.opening
        self._proper: Sample | None = None
        self.is_stand_in = gr.Checkbox(isinstance(self._model, DeferredModel), visible=False)
        if self.is_stand_in.value:
            self.sample = on_worker(models.named(RESTAURANT_MODEL).generate, seed=OPENING_SEED, candidates=1)[0]
            remark = f"This run is by the restaurant model. It stands here while {title_of(self._model.name)} loads."
            self.value = _shown(self.sample, remark)
        else:
            self.sample = on_worker(self._write)
            self.value = _shown(self.sample)

    def _write(self) -> Sample:
        self._proper = self._proper or self._model.generate(seed=OPENING_SEED)[0]
        return self._proper

    def replace_stand_in(self, page: gr.Blocks, stage: gr.HTML) -> str:
        """Return the proper run as a value of the `stage`, and let the `page` start with it from now on."""
        sample = self._proper or while_loading(self._write)
        if self.is_stand_in.value:
            stage.value = on_worker(_shown, sample)
            self.is_stand_in.value = False
            page.config = page.get_config_file()
        return _shown(sample)
