"""The page in Firefox. Playwright cannot drive a stock build, so the page reports on itself."""

import json
import os
import shutil
import signal
import subprocess
import threading

import pytest

from tests.browser import LOAD_TIMEOUT_SECONDS
from tests.reporting import reports

MARKER = "RESULT "
PREFERENCES = 'user_pref("browser.dom.window.dump.enabled", true);'
PROBE = """<script>(async () => {
  const readTexts = (query) => [...document.querySelectorAll(query)].map((e) => e.textContent);
  const result = {};
  try {
    await offby.chartsReady;
    const plots = [...document.querySelectorAll("[data-chart]:has(.point)")];
    result.drawn = plots.map((plot) => plot.dataset.chart);
    document.querySelector("[role=switch]").click();
    document.querySelector("#worst tbody button").click();
    document.querySelectorAll("#worst thead button")[1].click();
    await offby.chartsReady;
    result.scores = readTexts("#live-scores td");
    result.order = readTexts("#worst tbody th");
    result.labels = readTexts("[data-chart=errors] .annotation-text");
    result.overflows = document.documentElement.scrollWidth > innerWidth;
  } catch (error) {
    result.error = String(error);
  }
  dump(`\\nRESULT ${JSON.stringify(result)}\\n`);
})()</script>"""


def run_probe(path, profile_directory):
    """Open `path` offline, and return the result that its probe prints."""
    (profile_directory / "user.js").write_text(PREFERENCES)
    command = ["firefox", "--headless", "--offline", "--no-remote"]
    command += ["--profile", profile_directory, path.as_uri()]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as browser:
        timer = threading.Timer(LOAD_TIMEOUT_SECONDS, os.killpg, (browser.pid, signal.SIGKILL))
        timer.start()
        line = next((line for line in browser.stdout if line.startswith(MARKER)), None)
        timer.cancel()
        assert line, "Firefox exited or timed out before the probe finished"
        os.killpg(browser.pid, signal.SIGKILL)
    return json.loads(line.removeprefix(MARKER))


@pytest.mark.skipif(not shutil.which("firefox"), reason="firefox is not installed")
def test_charts_and_controls_work_in_firefox(tmp_path, tmp_path_factory):
    path = tmp_path / "report.html"
    page = reports.evaluate_laptops().to_html().replace("</body>", f"{PROBE}</body>")
    path.write_text(page, encoding="utf-8")
    assert run_probe(path, tmp_path_factory.mktemp("profile")) == {
        "drawn": ["mae", "rmse", "squares", "actual", "errors", "distribution"],
        "scores": ["13", "244", "15.6", "0.973"],
        "order": list("IHJG"),
        "labels": ["J"],
        "overflows": False,
    }
