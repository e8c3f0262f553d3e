"""Has the data moved, between tables or over time?"""
