"""gate.yaml, validated and merged over the bundled rules."""
