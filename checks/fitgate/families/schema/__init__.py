"""Do the columns have the shape that the model expects?"""
