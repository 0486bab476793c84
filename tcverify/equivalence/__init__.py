"""`diff`: do two checkers agree?"""
