"""A run in the form in which the browser holds it for us, and reading one back."""

import base64
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from softmask import InputError, Sample, open_sample
from softmask_app.worker import in_line_if_heavy

_MAX_HELD_BYTES = 30 * 10**6
# Roughly what it takes to read and check a saved run.
_SECONDS_A_BYTE = 2e-7


def held_form(sample: Sample) -> str:
    return base64.b64encode(zlib.compress(sample.export("json"), 1)).decode()


def abridged(sample: Sample) -> Sample:
    """Return a sample with its words and its request, but with only its first frame and its last."""
    ends = [sample.trajectory[0], sample.trajectory[-1]]
    versus = sample.versus and abridged(sample.versus)
    return replace(sample, trajectory=ends, noising=(), confidence={}, unsteered=None, versus=versus, origin=None)


def sample_in(held: str) -> Sample:
    content = zlib.decompressobj().decompress(base64.b64decode(held), _MAX_HELD_BYTES)
    return in_line_if_heavy(partial(open_sample, content), len(content) * _SECONDS_A_BYTE)


def sample_from(upload: Path) -> Sample:
    return in_line_if_heavy(partial(open_sample, upload, upload.name), upload.stat().st_size * _SECONDS_A_BYTE)


@contextmanager
def readable() -> Iterator[None]:
    """Around the reading of what the browser has held for us."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, zlib.error) as error:
        raise InputError("The page sent something that the server can't read. Reload it.") from error
