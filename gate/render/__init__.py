"""Plans and reports in each output format. A format is one module, named in cli/output.py."""
