"""One package for each feature: its service holds the rules, and its repository the queries."""
