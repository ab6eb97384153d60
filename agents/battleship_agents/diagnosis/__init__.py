"""What a Hunt policy does wrong, judged shot by shot against the posterior."""
