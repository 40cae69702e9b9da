"""Phrases that several layers use."""

import datetime


def utc(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def lacking(path: str) -> str:
    return f"it looks for {path}, which git ignores, so a clone lacks it"
