"""Work on other processes and machines, through `concurrent.futures`."""
