"""A blank page that holds some of the modules in tictacformer/web, as the offline page does."""

import base64
import json
from contextlib import contextmanager

import numpy as np

from tictacformer import web
from tictacformer.web.picture_data import pack_config, pack_tensors

THEME = "--st-background-color: #fff; --st-text-color: #000; --st-font: sans-serif"


def write_page(folder, *modules):
    """Its address. Once the promise `loaded` is kept, every export is a field of `web`."""
    imports = {}
    for module in modules:
        imports |= web.import_map(web.FOLDER / module)["imports"]
    names = json.dumps([f"web/{module}" for module in modules])
    file = folder / "modules.html"
    file.write_text(
        f"""<!doctype html><meta charset="utf-8">
        <style>:root {{ {THEME}; --st-code-font: monospace }} {web.stylesheet()}</style>
        <main class="scene"></main>
        <script type="importmap">{json.dumps({"imports": imports})}</script>
        <script>
          window.loaded = Promise.all({names}.map((name) => import(name)))
            .then((all) => {{ window.web = Object.assign({{}}, ...all) }});
        </script>""",
        "utf-8",
    )
    return file.as_uri()


@contextmanager
def module_page(browser, folder, *modules):
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.goto(write_page(folder, *modules))
    page.evaluate("loaded")
    yield page
    page.close()
    assert not problems


def packed_model(model):
    """JSON for the browser, where `unpackTensors` makes its weights usable."""
    weights = {name: weight.numpy() for name, weight in model.state_dict().items()}
    config = pack_config(model.config)
    return json.dumps({"config": config, "weights": pack_tensors(weights)})


# Playwright sends long arrays slowly, so they come back in base 64, for `from_base64`.
TO_BASE64 = """(arrays) => Object.fromEntries(Object.entries(arrays).map(([name, each]) => [
  name,
  btoa(Array.from(new Uint8Array(each.buffer ?? each.values.buffer), (b) => String.fromCharCode(b))
    .join("")),
]))"""


def from_base64(arrays):
    return {name: np.frombuffer(base64.b64decode(text), "<f4") for name, text in arrays.items()}
