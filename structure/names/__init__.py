"""What names mean: scopes, imports, types and registrations."""
