"""What differs between the builds as they start, beyond what the manifests tell."""
