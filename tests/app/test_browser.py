"""The app as its users meet it, with every number checked against the library's."""

import runpy

import numpy as np
import pandas as pd
import pytest

import beamstep as bs

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=label, exact=True).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def weights_of(result):
    return [f"{weight:.3f}" for weight in result.plausible_models.weights]


def test_upload_change_and_download(page, expect, server, tmp_path, monkeypatch):
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.normal(size=(200, 5)).round(3), columns=[*"abcd", MARKUP])
    frame["b"] = (frame["a"] + 0.25 * frame["b"]).round(3)
    frame["ill"] = (frame["a"] + frame[MARKUP] + random.logistic(size=200) > 0).astype(int)
    frame.loc[4, "c"] = np.nan
    frame.to_csv(tmp_path / "trial.csv", index=False)
    options = {"missing": "drop", "random_state": 0}
    weights = page.locator(".map tbody td:nth-child(3)")

    page.set_input_files("#upload", tmp_path / "trial.csv")
    expect(page.locator("#columns td:nth-child(3)")).to_have_text([*"001000"])
    assert not [path for path in server.temporary.rglob("*") if path.is_file()]
    page.select_option("#response", "ill")
    expect(page.get_by_role("alert")).to_contain_text("Missing values in 'c'")
    page.get_by_text("Go on with --missing drop").click()
    open_tab(page, "Models")
    result = bs.select(frame, "ill", **options)
    expect(weights).to_have_text(weights_of(result))
    expect(page.locator("#answer")).to_contain_text(f"{frame.dropna().ill.sum()} events")
    expect(page.locator("#answer")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0

    weights.nth(1).click()
    expect(page.locator("#model h3")).to_have_text("Model 1")
    expect(page.locator(".map [aria-current] button")).to_have_text("1")
    expect(page.locator("#model img")).to_be_visible()
    ratio, limits = page.locator("#model tbody tr").first.locator("td").all_inner_texts()[1:3]
    shown = [float(each) for each in (ratio, *limits.split(" to "))]
    np.testing.assert_allclose(shown, result.model(1).ratios().iloc[0], atol=0.051)

    page.fill("#Delta", "9")
    expect(weights).to_have_text(weights_of(bs.select(frame, "ill", Delta=9, **options)))
    page.check("input[value=published]")
    published = bs.multipath_aic(frame, "ill", family="binomial", **options)
    expect(weights).to_have_text(weights_of(published))
    page.check("input[value=select]")
    expect(weights).to_have_text(weights_of(result))

    open_tab(page, "Terms")
    page.locator("#terms tr", has_text=MARKUP).get_by_text("Best without it").click()
    wide = bs.select(frame, "ill", Delta=200, **options).plausible_models.models
    cost = wide[[MARKUP not in terms for terms in wide["variables"]]]["delta"].min()
    expect(page.locator("#without")).to_contain_text(f"{cost:.2f} worse")
    page.locator("#terms [data-name=d]", has_text="Force").click()
    page.get_by_role("button", name="Constraints").click()
    for term in "ab":
        page.select_option("#rule_term", term)
        expect(page.locator("#rule_terms")).to_contain_text(term)
    page.click("#add_rule")
    expect(page.locator("#answer")).to_contain_text("Constraint never_together")
    result = bs.select(frame, "ill", force=["d"], never_together=[("a", "b")], **options)

    open_tab(page, "Compare")
    expect(page.locator("#comparison")).to_contain_text(weights_of(result)[1])
    open_tab(page, "Validation")
    area = result.validate(effort=1, random_state=0).loc["auc"]
    cells = page.locator("#validation tr", has_text="auc").locator("td")
    expect(cells).to_have_text(["auc", *(f"{value:.3f}" for value in area)])

    open_tab(page, "Download")
    rows, expected = frame.dropna(), result.predict(frame.dropna())
    saved = bs.load(download(page, "The saved result", tmp_path))
    np.testing.assert_array_equal(saved.predict(rows), expected)
    models = pd.read_csv(download(page, "The good models", tmp_path))
    np.testing.assert_allclose(models["score"], result.plausible_models.models["score"])
    assert "Odds ratio" in download(page, "The report", tmp_path).read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    repeated = runpy.run_path(str(download(page, "Python", tmp_path)))["result"]
    np.testing.assert_array_equal(repeated.predict(rows), expected)
    page.set_input_files("#new_rows", tmp_path / "trial.csv")
    predicted = pd.read_csv(download(page, "The predictions", tmp_path))
    np.testing.assert_allclose(predicted.iloc[rows.index, 1], expected)


def test_a_long_run_is_cancelled_or_replaced_and_bad_input_is_survived(page, expect):
    def type_in(name, text):
        page.fill(name, text)
        page.press(name, "Enter")

    page.select_option("#example", "breast_cancer")
    page.get_by_role("button", name="Formula and more").click()
    expect(page.locator("#response")).to_have_value("malignant")
    type_in("#options", "-B 100000 --n-jobs 1")
    expect(page.locator(".searching progress")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_text("Run it again").click()
    expect(page.locator(".searching progress")).to_be_visible()

    page.select_option("#example", "diabetes")
    expected = weights_of(bs.select(*bs.datasets.load_diabetes(), random_state=0))
    expect(page.locator(".map tbody td:nth-child(3)")).to_have_text(expected)
    page.check("input[value=published]")
    page.fill("#tau", "1")
    expect(page.locator("#answer")).to_contain_text("No model is plausible")
    expect(page.locator(".map, #model table")).to_have_count(0)
    page.check("input[value=select]")
    type_in("#formula", "progression ~ I(print(bmi))")
    expect(page.get_by_role("alert")).to_contain_text("uses print, which is not among")
    type_in("#formula", "progression ~ log(bmi) + age")
    expect(page.locator("#answer")).to_contain_text("The data support log(bmi)")
