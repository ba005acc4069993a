"""A stand-in for Supabase, for development and tests. The production image leaves it out."""
