"""Results as one self-contained web page, and as figures for papers."""
