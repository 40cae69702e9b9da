"""Which ignored build output a clone is given."""

import json
from dataclasses import replace

import pytest

from gate.config import load
from gate.execution.builds import Builds
from gate.ledger.cache import Cache
from gate.model.change import Head

BASELINE = load.load({}.get, None, Cache(None)).config.baseline
IGNORED = ["price/dist/", "price/native.so"]


def builds(project, head, manifest, files=None):
    """Of a change to `cart`, beside a package whose output is ignored."""
    project.start(
        {
            "price/package.json": json.dumps({"name": "price", **manifest}),
            "cart/package.json": '{"name": "cart", "scripts": {"test": "node --test"}}',
            "cart/cart.test.js": "",
        }
        | (files or {})
    )
    plan = project.write({"cart/cart.test.js": "require('node:test');\n"}).plan()
    return Builds(project.root, replace(plan, change=replace(plan.change, head=head)), BASELINE, IGNORED)


@pytest.mark.parametrize(
    ("manifest", "files"),
    [
        ({"scripts": {"build": "node make.js"}}, None),
        ({"scripts": {"prepare": "rimraf dist && tsc -p ."}}, None),
        ({"scripts": {"bundle": "cross-env NODE_ENV=production webpack"}}, None),
        ({}, {"package.json": '{"scripts": {"compile": "tsc"}}'}),
        ({}, {"Makefile": "build:\n\tcp -r price/src price/dist\n"}),
        ({}, {"Makefile": "build:\n\tnpx tsc\n"}),
    ],
)
def test_a_commit_gets_a_bundle_that_a_script_makes(memory_project, manifest, files):
    found = builds(memory_project, Head.COMMIT, manifest, files)
    assert sorted(found.carried) == IGNORED
    assert found.is_reproducible("price/dist/index.js")


@pytest.mark.parametrize("head", [head for head in Head if head is not Head.WORKTREE])
@pytest.mark.parametrize(
    ("manifest", "files"),
    [
        ({}, None),
        ({"scripts": {"prepare": "husky", "types": "tsc --noEmit", "start": "node dist/index.js"}}, None),
        ({"description": "A webpack plugin", "keywords": ["rollup"], "devDependencies": {"esbuild": "*"}}, None),
        ({}, {"Makefile": "build:\n\tdocker build .\n"}),
    ],
)
def test_a_commit_does_not_get_a_bundle_that_no_script_makes(memory_project, head, manifest, files):
    found = builds(memory_project, head, manifest, files)
    assert found.carried == ["price/native.so"]
    assert not found.is_reproducible("price/dist/index.js")


def test_the_base_of_a_working_tree_gets_what_the_working_tree_has(memory_project):
    assert sorted(builds(memory_project, Head.WORKTREE, {}).carried) == IGNORED
