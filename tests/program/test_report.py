import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from harness import FORMULA, fit, run, write_csv, write_hdf5
from series import WAYS


class Page(HTMLParser):
    def __init__(self, *arguments, **options):
        super().__init__()
        run("report", "model.h5", *arguments, "-o", "report.html", **options)
        self.html, self.tags, self.attributes, self.texts = Path("report.html").read_text(), [], set(), []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.texts.append(text.strip())


@WAYS
def test_the_page_has_every_part_and_is_the_same_however_it_is_made(sample, extra, ranks):
    fit("data.csv", "--covariance", "--time", "t", formula=FORMULA + " + te(s(x, k=2), c(day), l(t), ap=0) + pid(w)")
    page = Page("data.csv", *extra, ranks=ranks)
    assert {"s(x)", "c(day)", "te(s(x),c(day),l(t))", "pid(w)", "Actual against fitted", "Residuals in order"} <= set(
        page.texts
    )
    assert {"Autocorrelation of the residuals", "The worst groups, by RMSE", "île"} <= set(page.texts)
    assert not re.search(r"\b(nan|inf)\b", page.html)
    assert page.html == Page("data.csv").html
    assert "Actual against fitted" not in Page().texts


def test_labels_stay_text(sample):
    evil = ["<script>alert(1)</script>", '"><img src=x onerror=a>', "</svg>&amp;"]
    write_csv("data.csv", {"site": np.repeat(evil, 100), "<b>": np.tile(evil, 100), "<i>": sample["y"]})
    fit(formula="`<i>` ~ c(`<b>`)")
    page = Page("data.csv")
    assert set(evil) <= set(page.texts)
    assert not {"script", "img", "b", "i", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes


def test_it_stays_small_for_many_groups():
    random = np.random.default_rng(0)
    site = np.repeat(np.arange(20_000), 6)
    write_hdf5(
        "data.h5", {"site": site, "x": random.random(site.size), "y": random.normal(0, np.where(site == 777, 99, 1))}
    )
    fit("data.h5", formula="y ~ l(x, ap=-3)")
    page = Page("data.h5")
    assert len(page.html) < 200_000
    assert [text for text in page.texts[page.texts.index("sigma of the fit") :] if text][1] == "777"
