"""The JSON form of results whose text is attached.

Every key is written out here, so that the schema is independent of attribute names.
"""
