"""Where are values missing, and does it matter?"""
