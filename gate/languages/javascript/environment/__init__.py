"""Where JavaScript code runs: node_modules, and the variables of Node.js."""
