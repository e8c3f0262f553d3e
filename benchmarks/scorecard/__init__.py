"""How often the presets block a sound model, and how often they fail a planted fault."""
