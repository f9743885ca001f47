"""A seeded model of deploys on the real engines. `python -m tests.deploys` plays longer sequences than CI does."""
