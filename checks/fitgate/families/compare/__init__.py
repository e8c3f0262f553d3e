"""Is the candidate as good as its baseline?"""
