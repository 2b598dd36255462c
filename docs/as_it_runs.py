"""A griffe extension, so that the reference shows what `help()` does.

The source names a default by its one home, and shared arguments join a docstring on import.
"""

import inspect

import griffe

import beamstep


class AsItRuns(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        """A result's cached table is read as an attribute, not called."""
        if any(each.callable_path.endswith(".table") for each in func.decorators):
            table = griffe.Attribute(func.name, annotation=func.returns, docstring=func.docstring)
            table.labels.add("property")
            func.parent.set_member(func.name, table)

    def on_package(self, *, pkg, **_):
        for name in beamstep.__all__:
            public, described = getattr(beamstep, name), pkg[name]
            if not callable(public) or "Args:" not in public.__doc__:
                continue
            described.docstring.value = inspect.cleandoc(public.__doc__)
            for parameter in inspect.signature(public).parameters.values():
                if parameter.default is not parameter.empty:
                    described.parameters[parameter.name].default = repr(parameter.default)
