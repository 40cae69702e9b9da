"""Where commands run and how they start: the working tree, clones and processes. No language is named here."""
