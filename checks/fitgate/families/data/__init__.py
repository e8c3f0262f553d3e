"""Is each table sound in itself?"""
