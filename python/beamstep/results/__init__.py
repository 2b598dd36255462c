"""What the public functions return. Every class that can be saved is defined in this package.

The public classes rest on four ideas: a model (`SingleModel`), a set of models (`Forest`,
`ModelSet`), a path (`Path`) and an average (`Average`). What views read of them is in `tables`.
"""
