"""The test rig: compilers, wheels and interpreters for every platform that wheelkit edits."""
