"""Any program as an objective: its command line in, the metrics that it prints out."""
