"""Do the estimates meet the sales ratio standard?"""
