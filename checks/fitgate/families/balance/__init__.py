"""Does the sample stand for the population?"""
