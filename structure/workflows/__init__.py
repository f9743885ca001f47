"""All that one workflow can reach, and its entry in the manifest."""
