"""What the spiders share: planning a run, visiting addresses, weighing evidence and reporting."""
