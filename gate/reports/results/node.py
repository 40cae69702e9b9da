"""What the JavaScript runners' reports have in common."""

import re

SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")  # a row that is named after a file stands for that file
