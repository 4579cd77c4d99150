"""The score that a model has on train, should have on test, and has there."""
