"""What splices mean, in the plainest terms, to compare wheelkit's streaming forms with."""


def applied(content, splices):
    edited = bytearray(content)
    for splice in reversed(splices):
        edited[splice.offset : splice.offset + splice.length] = splice.data
    return bytes(edited)
