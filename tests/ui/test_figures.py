from polymath.ui.figures.base import add_bars, add_line, chart


def drawn(add, count):
    figure = chart("Title", "x", "y")
    for number in range(count):
        add(figure, str(number), [1], [1])
    return figure.data


def test_the_pipelines_eight_rows_differ_without_colour():
    lines = drawn(add_line, 8)
    assert len({line.marker.symbol for line in lines}) == 8
    assert len({line.line.dash for line in lines}) == 8
    assert len({bar.marker.pattern.shape for bar in drawn(add_bars, 8)}) == 8


def test_no_two_of_many_series_look_the_same():
    assert len({(line.marker.color, line.marker.symbol) for line in drawn(add_line, 30)}) == 30
