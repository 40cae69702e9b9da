"""gate: did this change break something that worked?"""

__version__ = "0.3.0"
