"""PostgreSQL, under row-level security."""
