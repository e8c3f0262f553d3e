"""Did the model see what it is tested on?"""
