"""gate's own state, under .gate/."""
