import json
import re
import subprocess

import softmask


def test_the_wheel_holds_its_models_and_generates_from_any_folder(installed):
    command, options = installed
    code = "from softmask.runtime.folders.common import find_model; print(find_model('gaussian'))"
    assert subprocess.check_output([command[0], "-c", code], **options).startswith(str(options["cwd"]))
    out = subprocess.check_output([*command, "generate", "--seed", "4", "--json"], **options)
    assert json.loads(out)["text"] == softmask.load().generate(seed=4)[0].text


def test_it_serves_this_machine_only(installed, server):
    """The address that it prints proves nothing, so this reads the addresses that its sockets were bound to."""
    logs = (log.read_text() for log in installed[1]["cwd"].glob("server-*.log"))
    log = next(log for log in logs if f"{server}\n" in log)
    assert set(re.findall(r"BOUND (\S*) [1-9]\d*", log)) == {"127.0.0.1"}


def test_a_port_in_use_gets_a_message(installed, server):
    command, options = installed
    result = subprocess.run([*command, "serve", "--port", server.split(":")[-1]], capture_output=True, **options)
    assert result.returncode == 2
    assert "the port is taken" in result.stderr
    assert "Traceback" not in result.stderr
