"""The page plots what the model computes."""

import numpy as np
from interop.examples import example
from scipy import special


def plotted(page):
    """[curves, points, 2], read back from the picture through its frame and labels."""
    left, right, bottom, top = (float(page.text_content(f"#{name}")) for name in ("left", "right", "bottom", "top"))
    x, y, width, height = (float(page.get_attribute("rect", name)) for name in ("x", "y", "width", "height"))
    lines = [line.get_attribute("points").split() for line in page.locator("polyline").all()]
    shares = (np.array([[point.split(",") for point in line] for line in lines], float) - [x, y]) / [width, height]
    return [left, top] + shares * [right - left, bottom - top]


def choose(page, name):
    model = example(name).model.onnx.SerializeToString()
    page.set_input_files("[name=file]", {"name": "f.onnx", "mimeType": "application/octet-stream", "buffer": model})


def test_the_default_model_over_a_chosen_range(page):
    page.reload()
    page.get_by_text("Plotted 401 points from 0.5 to 5.").wait_for()
    page.fill("[name=to]", "8")
    page.press("[name=to]", "Tab")
    page.get_by_text("from 0.5 to 8.").wait_for()
    ((x, y),) = plotted(page).transpose(0, 2, 1)
    np.testing.assert_allclose(x, np.linspace(0.5, 8, 401))
    np.testing.assert_allclose(y, special.gammaln(x), rtol=0, atol=2e-5)  # the labels have six digits


def test_a_chosen_file_gives_a_curve_for_each_output(page):
    choose(page, "morse")
    page.locator("polyline").nth(1).wait_for()
    curves = plotted(page)
    np.testing.assert_allclose(curves[:, :, 1].T, example("morse").model(curves[0, :, 0]), rtol=0, atol=2e-5)


def test_a_model_of_several_variables_gets_a_message(page):
    choose(page, "wendland")
    page.get_by_text("Cannot plot this model: it takes 3 variables").wait_for()
    assert page.locator("polyline").count() == 0
