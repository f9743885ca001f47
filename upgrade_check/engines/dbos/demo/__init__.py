"""The demo's application, which is copied to a scratch folder, and the script that parks its runs."""
