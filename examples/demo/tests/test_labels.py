from shop.labels import label


def test_label():
    assert label(" green tea ") == "Green Tea"
