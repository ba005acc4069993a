"""Adapters for other parties' services. app/outside.py sets up the ones that this app uses."""
