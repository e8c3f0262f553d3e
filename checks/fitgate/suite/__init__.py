"""Suite files: strict YAML, inheritance and presets."""
