import base64
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import evoclust as ec

NAMES = ["<script>alert(1)</script>", '身長 "&amp;" $x$ {{ 7 * 7 }}\x07']
FRAME = pd.DataFrame(make_blobs(120, cluster_std=0.5, random_state=2)[0], columns=NAMES)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    @property
    def images(self):
        return {
            attributes["alt"]: attributes["src"] for tag, attributes in self.tags if tag == "img"
        }


@pytest.mark.filterwarnings("error")
def test_the_report_stands_alone_and_users_text_stays_text(tmp_path):
    model = ec.EvoClust(random_state=0).fit(FRAME)
    title, note = "</title><b>sales</b>", "<img src=x> left out"
    ec.plots.report(model, FRAME, tmp_path / "report.html", title, [note])
    page = Page(tmp_path / "report.html")
    assert {title, note, *NAMES} <= set(page.texts)
    assert any(text.startswith("3 segments in 120 rows of 2 columns") for text in page.texts)
    assert not {tag for tag, _ in page.tags} & {"script", "b", "link", "a"}
    assert len(page.images) == 3
    pictures = [
        ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
        for source in page.images.values()
    ]
    assert {NAMES[0], NAMES[1][:-1]} <= {text.strip() for text in pictures[0].itertext()}


@pytest.mark.parametrize(
    ("strategy", "own"),
    [
        ("growing", "The tree of splits"),
        ("som:shape=4,4,steps=500", "The U-matrix of the map"),
        ("growing_neural_gas:steps=1000", "The graph of nodes"),
    ],
)
def test_the_report_of_a_loaded_model_has_its_strategys_own_plot(tmp_path, strategy, own):
    ec.save(ec.EvoClust(3, strategy, random_state=0).fit(FRAME), tmp_path / "model")
    ec.plots.report(ec.load(tmp_path / "model"), FRAME, tmp_path / "report.html")
    assert own in Page(tmp_path / "report.html").images


def test_a_picture_takes_its_format_from_its_name(tmp_path):
    rows = FRAME.to_numpy()
    model = ec.EvoClust(3, "kmeans", random_state=0).fit(rows)
    ec.plots.picture(model, rows, tmp_path / "a.PNG")
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"a\.doc: end its name in \.png"):
        ec.plots.picture(model, rows, tmp_path / "a.doc")
    assert len(list(tmp_path.iterdir())) == 1


def test_without_matplotlib_the_error_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import evoclust.plots"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "need matplotlib: install evoclust with its plot extra" in result.stderr


def test_the_report_says_how_far_to_trust_the_answer(tmp_path):
    rows, path = np.random.default_rng(0).normal(size=(300, 6)), tmp_path / "report.html"
    ec.plots.report(ec.EvoClust(9, "kmeans:n_init=1", random_state=0).fit(rows), rows, path)
    page = Page(path)
    assert ("div", {"class": "advice doubtful"}) in page.tags and "stability" in page.texts
    assert "do not trust these clusters" in " ".join(page.texts)

    ec.plots.report(ec.EvoClust(None, "kmeans", random_state=0).fit(rows), rows, path)
    page = Page(path)
    assert ("div", {"class": "advice"}) in page.tags
    assert "The answer is one cluster" in " ".join(page.texts)
    assert "The rows, coloured by the best split" in page.images


def test_the_report_opens_in_plain_words_and_keeps_the_method_for_last(tmp_path):
    is_new = np.arange(100) < 60
    frame = pd.DataFrame({"id": range(100), "plan": np.where(is_new, "<i>Monthly", "Two year")})
    frame["female"], frame["tenure"] = (
        np.arange(100) % 5 == 0,
        np.linspace(0, 9, 100) + 30 * ~is_new,
    )
    frame["churn"] = np.where(is_new & (frame["id"] % 2 == 0), "Yes", "No")
    frame["shoe"] = 38 + frame["id"] % 7
    model = ec.EvoClust(2, "kmeans", random_state=0).fit(frame[["plan", "female", "tenure"]])
    ec.plots.report(model, frame, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    texts = page.texts[page.texts.index("The segments") :]
    parts = [texts.index(part) for part in ("Profile", "Outcomes", "Map", "Method")]
    assert parts == sorted(parts) and "id" not in texts
    opening = " ".join(texts[: parts[0]])
    assert (
        "60% 60 rows" in " ".join(opening.split()) and "mostly <i>monthly plan" in opening.lower()
    )
    assert "plan is Two year" in opening and "firm" in opening
    assert (
        "churn is Yes for 50% of segment 0, against 0% of segment 1 and 30% of all rows." in texts
    )
    assert not re.search("neuron|ellipsoid|ball|seed|cluster|±", " ".join(texts[: parts[-1]]))
    assert "shoe differs between the segments no more than chance would explain." in texts
    assert ("i", {}) not in page.tags


def test_slices_of_one_body_are_called_so(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    for X, is_sliced in (rows, True), (FRAME, False):
        ec.plots.report(ec.EvoClust(3, random_state=0).fit(X), X, tmp_path / "report.html")
        texts = " ".join(Page(tmp_path / "report.html").texts)
        assert ("did not find 3 natural groups" in texts) == is_sliced


@pytest.mark.parametrize("outcomes", [None, "frame"])
def test_the_report_weighs_its_outcomes(tmp_path, outcomes):
    model = ec.EvoClust(3, "kmeans", random_state=0).fit(FRAME)
    table = FRAME.assign(churn=np.where(FRAME.index % 2, "Yes", "No"))
    weights = np.where((model.labels_ == 0) & (table["churn"] == "No"), 0, 1)
    given = outcomes and table[["churn"]]
    ec.plots.report(model, table, tmp_path / "page.html", outcomes=given, sample_weight=weights)
    assert any("Yes for 100% of segment 0" in text for text in Page(tmp_path / "page.html").texts)
