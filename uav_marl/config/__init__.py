"""What users give and get: sections of settings and their errors, YAML, names, and files written safely."""
