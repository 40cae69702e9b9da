#!/bin/sh
# Runs gate on a copy of examples/demo, which has one test that already fails. Needs gate and pytest on PATH.
set -eu
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")/demo/." "$copy"
cd "$copy"

# Neither personal git settings nor a CI system's base apply to the copy.
isolated() { env -i PATH="$PATH" HOME="$copy/.git" TERM="${TERM:-dumb}" LANG="${LANG:-C.UTF-8}" "$@"; }
isolated git init -q
isolated git add -A
isolated git -c user.name=demo -c user.email=demo@example.invalid commit -q -m "Open the shop"

edit() {
    printf '\n==== %s ====\n\n' "$1"
    isolated git checkout -q shop/prices.py
    sed "$2" shop/prices.py > edited && mv edited shop/prices.py
    isolated git --no-pager diff -U0 | grep '^[-+] '
}

expect() {
    wanted=$1
    shift
    printf '\n$ gate %s\n' "$*"
    status=0
    isolated gate "$@" || status=$?
    echo "(exit $status)"
    [ "$status" = "$wanted" ]
}

edit "A harmless edit passes, although one test already fails" 's/total \* 1.2/1.2 * total/'
expect 0 check

edit "An edit that breaks a test is blocked" 's/total >= /total > /'
expect 0 plan
expect 1 check
