"""The `battleship` command, and the games that it runs in a terminal and in a browser."""
