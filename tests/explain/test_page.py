"""`explain --format html`. Where there is a Chromium, the page is opened in it: `apt install chromium`."""

import base64
import html.parser
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

MARKUP = "</code></script></style><img src=x onerror=document.title=1><script>document.title=2</script>"
OLD = f"""
    import numpy as np
    import tensorflow as tf
    pixels = np.arange(8 * 5 * 7).reshape(8, 5, 7, 1).astype("uint8")
    rows = tf.train.slice_input_producer([pixels, [{MARKUP!r}] * 8], shuffle=False)  # {MARKUP}
    image = tf.to_float(rows[0])
    image = tf.reverse(image, [1]) / 255.0
    batch = tf.train.batch({{"image": image, "<b>text</b>": rows[1]}}, 4)
    with tf.train.MonitoredSession() as sess:
        sess.run(batch)
"""


class Parsed(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(cli, script):
    done = cli("explain", "--format", "html", script(OLD, "<i>train.py"))
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_page_has_real_pictures_and_only_its_own_markup(page):
    parsed = Parsed(page)
    names = [tag for tag, _ in parsed.tags]
    assert (names.count("script"), names.count("style"), names.count("svg")) == (1, 1, 1)
    assert not {"b", "i"} & set(names)
    assert f"# {MARKUP}" in parsed.text
    addresses = [value for _, attributes in parsed.tags for key, value in attributes.items() if key in ("src", "href")]
    assert all(address.startswith("data:") for address in addresses)

    sources = [attributes["src"].partition(",")[2] for tag, attributes in parsed.tags if tag == "img"]
    pictures = [np.asarray(Image.open(io.BytesIO(base64.b64decode(source)))) for source in sources]
    flipped = np.arange(6 * 5 * 7).reshape(6, 5, 7)[..., ::-1]
    np.testing.assert_array_equal(pictures, [*flipped, *flipped])


@pytest.fixture
def browse(tmp_path):
    """Open a page with the network off. By the test's end it must have asked for nothing, and logged no complaint."""
    sync_api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("there is no browser: `apt install chromium`")
    path, requests, complaints = tmp_path / "page.html", [], []
    with sync_api.sync_playwright() as playwright:

        def opened(page):
            path.write_text(page, encoding="utf-8")
            tab = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
            tab.set_default_timeout(120_000)
            tab.on("request", lambda request: requests.append(request.url))
            tab.on("console", lambda message: complaints.append(message.text))
            tab.on("pageerror", lambda error: complaints.append(error))
            tab.goto(path.as_uri())
            return tab

        yield opened
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []


def test_in_a_browser_lines_are_linked_and_nothing_is_fetched(browse, page):
    tab = browse(page)
    assert tab.title() == "<i>train.py, old beside new"
    assert MARKUP in tab.inner_text(".old")
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth)") == [7] * 12

    tab.locator(".old [data-links]", has_text="tf.reverse").hover()
    (lit,) = tab.locator(".new .lit").all_inner_texts()
    assert "tf.reverse" in lit
    tab.locator(".new [data-links]", has_text=".batch(").focus()
    (lit,) = tab.locator(".old .lit").all_inner_texts()
    assert "tf.train.batch" in lit

    tab.set_viewport_size({"width": 400, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") == 400


@pytest.mark.slow
def test_in_a_browser_each_part_of_training_is_linked(browse, cli, script):
    old = (Path(__file__).parents[2] / "samples/guide/training_traps/old.py").read_text()
    old = old.replace("AdamOptimizer(0.01))", f"AdamOptimizer(0.01))  # {MARKUP}")
    done = cli("explain", "--training", "--format", "html", script(old), "adam")
    assert done.returncode == 0, done.stderr
    tab = browse(done.stdout)
    assert tab.title() == "train.py, old beside new"
    assert "epsilon is 1e-08" in tab.inner_text(".bullets")
    model, step, _ = tab.locator(".panes").all()
    assert MARKUP in step.inner_text()

    step.locator(".new [data-links]", has_text="optimizer.apply").click()
    assert "optimizer.minimize" in step.locator(".old .lit").inner_text()
    tops = [step.locator(f"{pane} .lit").first.bounding_box()["y"] for pane in (".old", ".new")]
    assert tops[0] == pytest.approx(tops[1], abs=2)
    assert not model.locator(".lit").count()
