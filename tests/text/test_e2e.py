import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from softmask import InputError, download_e2e
from softmask.text.corpus.e2e import CHECKSUMS
from softmask_app.cli import main


@pytest.fixture
def publish(tmp_path):
    """Serve files as a zip archive on loopback, and return its address."""
    served = tmp_path / "served"
    served.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(files):
        with zipfile.ZipFile(served / "e2e.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(f"e2e-dataset/{name}", content)
        return f"http://127.0.0.1:{server.server_port}/e2e.zip"

    yield publish
    server.shutdown()
    server.server_close()


@pytest.fixture
def small_set(monkeypatch):
    files = {name: f"mr,ref\nx,{name}".encode() for name in CHECKSUMS}
    for name, content in files.items():
        monkeypatch.setitem(CHECKSUMS, name, hashlib.sha256(content).hexdigest())
    return files


def test_the_command_accepts_the_real_files(e2e, publish, tmp_path, capsys):
    files = {name: (e2e / name).read_bytes() for name in CHECKSUMS}
    assert main(["download-e2e", "--out", str(tmp_path / "out"), "--url", publish(files)]) == 0
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == files
    assert "CC BY-SA 4.0" in capsys.readouterr().out


def test_verified_files_are_not_fetched_again(small_set, publish, tmp_path):
    paths = download_e2e(tmp_path / "out", publish(small_set))
    assert download_e2e(tmp_path / "out", publish({})) == paths
    assert {path.name: path.read_bytes() for path in paths} == small_set


def test_a_faulty_download_saves_nothing(small_set, publish, tmp_path):
    with pytest.raises(InputError, match=r"devset\.csv .* wrong SHA-256"):
        download_e2e(tmp_path / "out", publish(small_set | {"devset.csv": b"changed"}))
    with pytest.raises(InputError, match=r"holds no trainset\.csv"):
        download_e2e(tmp_path / "out", publish({}))
    with pytest.raises(InputError, match="404"):
        download_e2e(tmp_path / "out", publish({}) + ".missing")
    with pytest.raises(InputError, match="not a whole zip"):
        download_e2e(tmp_path / "out", publish({}).removesuffix("e2e.zip"))
    assert not (tmp_path / "out").exists()


def test_a_users_file_is_not_replaced(small_set, publish, tmp_path):
    (tmp_path / "devset.csv").write_text("mine")
    with pytest.raises(InputError, match="not E2E's file"):
        download_e2e(tmp_path, publish(small_set))
    assert (tmp_path / "devset.csv").read_text() == "mine"
