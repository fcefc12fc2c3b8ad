"""Draw the manual's images from the code blocks before them: ``python -m tests.draw_images``.

The screenshot of a report needs ``chromium`` on the path.
"""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path
from textwrap import dedent

import matplotlib.pyplot as plt

from tests.test_docs import PYTHON_BLOCK, ROOT

IMAGE_LINK = re.compile(r"\s*!\[.*\]\((images/.*)\)")


def take_screenshot(html_path, image_path):
    options = "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1000,1200"
    command = "chromium", *options, f"--screenshot={image_path}", html_path.resolve().as_uri()
    subprocess.run(command, check=True, capture_output=True)


def draw_page_images(page):
    text, namespace = page.read_text(encoding="utf-8"), {}
    for block in PYTHON_BLOCK.finditer(text, 0, text.rfind("](images/") + 1):
        exec(dedent(block[2]), namespace)
        if link := IMAGE_LINK.match(text, block.end()):
            if plt.get_fignums():
                plt.savefig(page.parent / link[1], dpi=100, bbox_inches="tight")
            else:
                take_screenshot(Path("report.html"), page.parent / link[1])
        plt.close("all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for page in sorted(ROOT.glob("docs/*.md")):
            draw_page_images(page)
