"""The main job as a user does it: from the wheel, in another folder, with the official client and the real renderer."""

import base64
import io
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import anyio
import numpy as np
from PIL import Image

from lookdevpt.scene.image_output import write_hdr
from tests.support.mcp_clients import http_client
from tests.support.mcp_wire import free_port
from tests.support.quad import write_quad

ROOT = Path(__file__).parents[1]

# What the installer's script does, after a check that the checkout is not what runs.
SCRIPT = """
import importlib.metadata, os, sys, lookdevpt
assert lookdevpt.__file__.startswith(os.environ["PYTHONPATH"])
(wheel,) = importlib.metadata.distributions(path=[os.environ["PYTHONPATH"]])
assert wheel.version == lookdevpt.__version__
sys.exit(wheel.entry_points["lookdevpt"].load()())
"""


def install(folder):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return os.environ | {"PYTHONPATH": str(folder)}


async def recolor_and_capture(url, token):
    async def call(tool, **arguments):
        result = await client.call_tool(f"lookdevpt.{tool}", arguments)
        assert not result.is_error, result.content[0].text
        return result

    centres = []
    async with http_client(url, token=token) as client:
        await call("set_scene", scenePath="板 1.gltf", environmentPath="white.hdr")
        await call("fit_camera_to_scene", padding=1)
        for color in ([0.8, 0, 0, 1], [0, 0, 0.8, 1]):
            await call("set_material", name="Quad", baseColor=color)
            png = base64.b64decode((await call("capture_viewport")).content[1].data)
            centres.append(np.asarray(Image.open(io.BytesIO(png)))[20:28, 28:36, :3].mean(axis=(0, 1)))
    return centres


def test_an_agent_edits_and_captures_and_the_work_is_kept_on_ctrl_c(tmp_path):
    options = {"env": install(tmp_path / "site"), "cwd": tmp_path, "text": True}
    write_quad(tmp_path / "板 1.gltf")
    write_hdr(tmp_path / "white.hdr", np.ones((4, 8, 3)))
    command, port = [sys.executable, "-c", SCRIPT], free_port()
    token = subprocess.check_output([*command, "token"], **options).strip()
    flags = f"--headless --mcp-server --mcp-access allow_mutations --mcp-port {port} --size 64x48".split()
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, **options) as process:
        try:
            assert any("Serving MCP" in line for line in process.stderr)
            red, blue = anyio.run(recolor_and_capture, f"http://127.0.0.1:{port}/mcp", token)
            assert red[0] > 2 * red[2] and blue[2] > 2 * blue[0]
            assert min(red[0], blue[2]) > 150
            if os.name == "posix":
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 130
                assert process.stderr.read().splitlines() == [
                    "lookdevpt: Unsaved work was kept. Start with --recover to get it back.",
                    "lookdevpt: Stopped.",
                ]
        finally:
            process.kill()
