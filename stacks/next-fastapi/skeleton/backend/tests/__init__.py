"""Tests of the policies and the platform, on real PostgreSQL. Features are tested over HTTP."""
