"""Getting, repairing and finding a base, against a hub and a cache of the test's own."""

import errno
import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import constants

import softmask
from softmask import InputError
from softmask.core.masked_lm import Adapter
from softmask.runtime.folders.bases import load_base, weights_checksum
from softmask.runtime.folders.common import find_model
from softmask.support.hub import PINNED, local_folder
from softmask_app.cli import main

NAME = "answerdotai/ModernBERT-base"
COMMIT, LATER = "8949b909ec900327062f0ebf497f51aef5e6f0c8", "b" * 40


def _hash(file):
    content = file.read_bytes()
    if file.suffix == ".safetensors":
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _entry(file):
    entry = {"type": "file", "path": file.name, "size": file.stat().st_size, "oid": _hash(file)}
    large = {"lfs": {"oid": entry["oid"], "size": entry["size"], "pointerSize": 1}}
    return entry | large if file.suffix == ".safetensors" else entry


class _Request(BaseHTTPRequestHandler):
    """Every repository has the same commits, and the last of them is main."""

    def do_GET(self):
        hub, parts = self.server, self.path.partition("?")[0].split("/")
        listing = "tree" in parts
        if "revision" in parts:
            return self._describe(parts[-1])
        if not listing and "resolve" not in parts:
            return self.send_error(404)
        revision = parts[-1 if listing else -2]
        commit = list(hub.commits)[-1] if revision == "main" else revision
        if commit not in hub.commits:
            return self.send_error(404)
        file = hub.commits[commit] / parts[-1]
        body = json.dumps([*map(_entry, hub.commits[commit].iterdir())]).encode() if listing else file.read_bytes()
        hub.asked.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", "tree" if listing else _hash(file))
        self.end_headers()
        if self.command == "GET":
            hub.sent += [] if listing else [file.name]
            self.wfile.write(body)

    def _describe(self, revision):
        commit = list(self.server.commits)[-1] if revision == "main" else revision
        files = [{"rfilename": file.name} for file in self.server.commits[commit].iterdir()]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"id": "any/model", "sha": commit, "siblings": files}).encode())

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def other_weights(bert, tmp_path_factory):
    folder = shutil.copytree(bert[0], tmp_path_factory.mktemp("other") / "bert")
    torch.manual_seed(1)
    transformers.BertForMaskedLM(bert[1].config).save_pretrained(folder)
    return folder


@pytest.fixture
def hub(bert, other_weights, tmp_path, monkeypatch):
    """The base that a model was trained on, and a later upload with other weights."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Request)
    server.commits = {COMMIT: Path(bert[0]), LATER: other_weights}
    server.asked, server.sent = [], []
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def shape(bert):
    """As an adapter of format 3 names its base: with no revision."""
    return Adapter(NAME, weights_checksum(bert[1]))


def test_a_new_upload_does_not_reach_a_pinned_base_and_a_whole_copy_needs_no_network(hub, shape):
    assert PINNED[NAME] == COMMIT
    with pytest.raises(InputError, match=r"not on this machine. Get it once with: softmask download-base$"):
        load_base(shape)
    assert load_base(shape, download=True)[0] == shape
    hub.asked.clear()
    assert load_base(shape)[0] == load_base(shape, download=True)[0] == shape
    assert not hub.asked


def test_a_new_adapter_names_the_commit_of_any_other_base(hub, shape, tmp_path):
    later = hub.commits.pop(LATER)
    trained = load_base(Adapter("someone/bert", ""), download=True)[0]
    assert trained == Adapter(f"someone/bert@{COMMIT}", shape.checksum)
    hub.commits[LATER] = later
    shutil.rmtree(tmp_path / "hub")
    assert load_base(trained, download=True)[0] == trained


def _flip(file):
    content = bytearray(file.read_bytes())
    content[content.rindex(b"bird") if file.name == "tokenizer.json" else -5] ^= 1
    file.write_bytes(content)


DAMAGES = {
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:100]),
    "one bit": _flip,
    "lost": lambda file: file.resolve().unlink(),
    "never fetched": lambda file: (file.resolve().unlink(), file.unlink()),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_damaged_copy_is_named_and_only_its_damage_is_fetched_again(hub, shape, file, damage):
    load_base(shape, download=True)
    DAMAGES[damage](Path(local_folder(NAME)) / file)
    with pytest.raises(InputError, match=r"with: softmask download-base$"):
        load_base(shape)
    hub.sent.clear()
    load_base(shape, download=True)
    assert hub.sent == [file]
    assert load_base(shape)[0] == shape


def test_a_base_in_shards_loads_and_a_missing_shard_is_fetched(hub, shape, bert, tmp_path):
    hub.commits[COMMIT] = shutil.copytree(bert[0], tmp_path / "sharded", ignore=lambda *_: ["model.safetensors"])
    bert[1].save_pretrained(hub.commits[COMMIT], max_shard_size="20KB")
    load_base(shape, download=True)
    shards = sorted(Path(local_folder(NAME)).glob("*.safetensors"))
    assert len(shards) > 1
    shards[-1].unlink()
    with pytest.raises(InputError, match="damaged or incomplete"):
        load_base(shape)
    load_base(shape, download=True)
    assert load_base(shape)[0] == shape


def test_a_full_disk_is_named(hub, shape, monkeypatch):
    def write(*_, **__):
        raise OSError(errno.ENOSPC, "No room")

    monkeypatch.setattr("huggingface_hub.file_download.http_get", write)
    with pytest.raises(InputError, match=r"the disk that holds .*hub is full"):
        load_base(shape, download=True)


def test_the_page_opens_beside_a_damaged_base_and_says_how_to_mend_it(hub, shape, monkeypatch):
    from softmask_app.page import build_page

    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    load_base(shape, download=True)
    DAMAGES["cut short"](Path(local_folder(NAME)) / "model.safetensors")
    assert "Repair it with: softmask download-base" in json.dumps(build_page().get_config_file(), default=str)


def test_a_local_base_is_stored_without_its_path_and_found_again(bert, other_weights, toy_file, tmp_path, monkeypatch):
    base = shutil.copytree(bert[0], tmp_path / "private" / "bert")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "trainer"))
    model = str(softmask.train(toy_file, tmp_path / "model", base=base, steps=1, device="cpu"))
    assert "private" not in json.loads(Path(model, "config.json").read_bytes())["architecture"]["base"]
    text = softmask.load(model).generate(seed=0, candidates=1)[0].text

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "reader"))
    moved = base.rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match=r"a folder that was called 'bert'.*download-base --model MODEL --folder"):
        softmask.load(model)
    assert main(["download-base", "--model", model, "--folder", str(other_weights)]) == 2
    assert main(["download-base", "--model", model, "--folder", str(moved)]) == 0
    assert softmask.load(model).generate(seed=0, candidates=1)[0].text == text


def test_a_softmask_folder_loads_from_the_hub_by_name_and_revision_and_then_offline(hub, monkeypatch):
    hub.commits = {COMMIT: find_model("gaussian"), LATER: find_model("soft-mask")}
    assert softmask.load("someone/model").noise == "soft-mask"
    earlier = softmask.load("someone/model", revision=COMMIT)
    assert earlier.name == f"someone/model@{COMMIT}"
    assert not earlier.shipped
    quickly = {"seed": 0, "steps": 4, "candidates": 1}
    assert earlier.generate(**quickly) == softmask.load("gaussian").generate(**quickly)
    with pytest.raises(InputError, match="can't be downloaded from the Hugging Face hub"):
        softmask.load("someone/model@no-such-branch")

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.asked.clear()
    assert softmask.load("someone/model").noise == "soft-mask"
    assert softmask.load(earlier.name).noise == "gaussian"
    assert not hub.asked


def test_a_masked_lm_loads_from_the_hub_and_no_other_models_weights_are_downloaded(hub, tmp_path):
    assert softmask.load("someone/bert").base == "someone/bert"
    hub.asked.clear()
    assert softmask.load("someone/bert").generate(length=3)
    assert not hub.asked

    hub.commits = {LATER: shutil.copytree(hub.commits[LATER], tmp_path / "gpt")}
    (tmp_path / "gpt" / "config.json").write_text('{"model_type": "gpt2"}')
    hub.sent.clear()
    with pytest.raises(InputError, match="'someone/gpt' is not a masked language model"):
        softmask.load("someone/gpt")
    assert hub.sent == ["config.json"]


def test_a_mistyped_name_or_path_asks_no_hub(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    for name in ("englsh", "runs/mine", "./other/mine", Path("other/mine")):
        with pytest.raises(InputError, match="neither a shipped model"):
            softmask.load(name)
    with pytest.raises(InputError, match="A revision goes with a name like owner/model"):
        softmask.load("english", revision="main")
    assert not hub.asked
