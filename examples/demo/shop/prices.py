FREE_SHIPPING_FROM = 50


def shipping(total):
    return 0 if total >= FREE_SHIPPING_FROM else 5


def with_tax(total):
    return round(total * 1.2, 2)
