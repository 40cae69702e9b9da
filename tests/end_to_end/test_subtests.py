"""In Go and node:test a subtest is a test of its own, so one that starts to skip is noticed like any other."""

import pytest
from harness import cells, only_tests
from shops import SHOPS

TESTS = {
    "go": """
func Test_parts(t *testing.T) {
	t.Run("runs", func(t *testing.T) {})
	t.Run("skips", func(t *testing.T) {
		if price.Xhalf(8) != 4 {
			t.Skip()
		}
	})
}
""",
    "node": """
test('parts', async (t) => {
  await t.test('runs', () => {});
  await t.test('skips', (t) => {
    if (half(8) !== 4) t.skip();
  });
});
""",
}


@pytest.mark.parametrize(("runner", "name"), [("go", "parts/skips"), ("node", "parts > skips")])
def test_a_subtest_that_starts_to_skip_is_silenced(project, runner, name):
    shop = SHOPS[runner]
    shop.start(project, TESTS[runner]).edit(shop.source, "n / 2", "n - 1")
    assert cells(only_tests(project, exits=1)) == {"silenced": [shop.id(name)]}
