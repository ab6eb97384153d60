"""Playing in the browser. The server keeps each game and judges each move, and the page only draws."""
