"""The API. `python -m app` serves it in production, and `python -m local` in development."""
