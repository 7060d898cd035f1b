"""`softmask clean` makes a copy of a trained folder that is fit to share."""

import shutil
from pathlib import Path

from softmask.runtime.folders.cards import write_card
from softmask.runtime.folders.cleaning import OTHER_FILES, SETTINGS, WORD_WEIGHTS, clean_folder
from softmask.runtime.folders.diffusion import TWIN
from softmask.support.errors import InputError
from softmask.support.files import PARTIAL, user_path


def _copy_clean(source: Path, folder: Path) -> None:
    """Copy the files that training wrote from `source` into the new `folder`, and clean them. A twin comes along."""
    folder.mkdir(parents=True)
    for name in (*SETTINGS, *WORD_WEIGHTS, *OTHER_FILES):
        if (source / name).is_file():
            shutil.copyfile(source / name, folder / name)
    if (source / "encoder").is_dir():  # A parser keeps a pretrained model's tokenizer there.
        shutil.copytree(source / "encoder", folder / "encoder")
    clean_folder(folder)
    write_card(folder)
    if _is_trained(source / TWIN):
        _copy_clean(source / TWIN, folder / TWIN)


def _is_trained(folder: Path) -> bool:
    """Tell whether a folder has the settings of a model, a teacher or a parser."""
    return any((folder / name).is_file() for name in SETTINGS)


def clean(model: str | Path, out: str | Path) -> Path:
    """Copy the folder of a model, a parser or a teacher to the new folder `out`, and return that.

    The copy lists no word that only one text of the corpus holds, no words in the corpus's order, and no path. It has
    no checkpoint, no labels and no file that training didn't write. The original stays as it is.
    """
    source = user_path(model)
    folder = user_path(out)
    if not _is_trained(source):
        raise InputError(f"{source} is not the folder of a trained model, parser or teacher.")
    if folder.exists():
        raise InputError(f"{folder} exists. Choose a new folder for the clean copy.")
    # The copy gets its name only when it is clean.
    partial = folder.with_name(folder.name + PARTIAL)
    shutil.rmtree(partial, ignore_errors=True)
    try:
        _copy_clean(source, partial)
        partial.rename(folder)
    except OSError as error:
        raise InputError(f"Can't write {folder}: {error.strerror}. Free space, or choose another folder.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return folder
