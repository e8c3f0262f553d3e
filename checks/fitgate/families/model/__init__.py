"""Is the candidate good enough?"""
