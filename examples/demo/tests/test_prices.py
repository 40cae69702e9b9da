from shop.prices import shipping, with_tax


def test_shipping_is_free_from_the_threshold():
    assert shipping(50) == 0


def test_small_orders_pay_shipping():
    assert shipping(20) == 5


def test_books_have_no_tax():  # has failed since before the change
    assert with_tax(10) == 10
