"""What several languages build their graphs and runners from, and the runner that needs no language."""
