class Unproved(ArithmeticError):
    """The oracle could not establish the answer. That says nothing about the matrix or a subject."""
