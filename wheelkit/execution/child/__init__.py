"""What runs in the wheel's interpreter: any CPython from 3.9, with only the standard library.

The folder is copied into the scratch environment under another name, so imports are relative.
"""
