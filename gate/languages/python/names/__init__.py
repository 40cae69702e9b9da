"""Selection by name: which recorded tests an edit to Python code can affect.

A module is a set of bindings, and an edit is the bindings and the branches whose meaning may differ.

- `statements`, `mentions` and `outline` read one file, and `branches` and `differences` compare two versions of it.
- `program` resolves names across files, and `effects` and `classes` answer questions about statements and classes.
- `recorded` joins a trace with its code, `index` finds what that code mentions, and `skips` what stays skipped.
- `spread` follows a change from names to the code that mentions them, and from that code to the tests that ran it.
- `reflection` does the same for members, docstrings and annotations, and `loading` for changes to what is imported.
- `edited_file` says where a spread starts, and `reach` puts all of these together.
"""
