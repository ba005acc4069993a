"""The contract's shapes as Pydantic types."""
