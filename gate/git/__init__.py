"""Reading the user's repository without writing to it."""
