"""Looking at a page in a real browser."""

import html
import json
import os
import shutil
import subprocess
from urllib.parse import unquote

import pytest

FLAGS = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"


def in_browser(path, width, probe):
    """What the JavaScript function body `probe` returns, given the file's document as `page`.

    The file is shown in a frame, since Chromium's own window cannot be as narrow as a phone.
    """
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium on PATH")
    frame = f'<iframe width={width} height=768 srcdoc="{html.escape(path.read_text("utf-8"))}"></iframe>'
    script = f"""<script>onload = () => document.body.innerText = "@" + encodeURIComponent(
        JSON.stringify((page => {{ {probe} }})(frames[0].document))) + "@"</script>"""
    framed = path.with_name("framed.html")
    framed.write_text(f'<meta charset="utf-8">{frame}{script}', "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *FLAGS.split(), *as_root, f"--user-data-dir={path.parent}/profile", "--dump-dom"]
    shown = subprocess.run([*command, framed.as_uri()], capture_output=True, text=True, timeout=120).stdout
    return json.loads(unquote(shown.split("@")[1]))
