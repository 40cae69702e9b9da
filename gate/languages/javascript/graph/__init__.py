"""The import graph of JavaScript and TypeScript."""
