"""Parameters made from an operation's declaration: valid ones, and ones with a fault."""

from hypothesis import strategies as st
from msgspec import inspect

from tests.properties.seeded import altered, texts, values


def nearly_valid(params, known):
    """`known` gives, for a parameter's name, values that mean something to the daemon."""
    valid = _valid(inspect.type_info(params), known, "")
    return st.integers(0, 2).flatmap(lambda n: valid.flatmap(altered) if n == 2 else valid)


def _valid(declared, known, name):
    match declared:
        case inspect.Metadata(type=inner):
            return _valid(inner, known, name)
        case inspect.UnionType(types=options):
            return st.one_of(_valid(option, known, name) for option in options)
        case inspect.StructType(fields=fields):
            required, optional = {}, {}
            for field in fields:
                made = _valid(field.type, known, field.encode_name)
                (required if field.required else optional)[field.encode_name] = made
            return st.fixed_dictionaries(required, optional=optional)
        case inspect.CollectionType(item_type=item):
            return st.lists(_valid(item, known, name), max_size=3)
        case inspect.DictType(value_type=item):
            return st.dictionaries(texts, _valid(item, known, name), max_size=2)
    return _scalar(declared, known(name))


def _scalar(declared, meaningful):
    match declared:
        case inspect.LiteralType(values=choices):
            return st.sampled_from(choices)
        case inspect.StrType():
            # Mostly meaningful, or a call with several references would never get past them.
            return st.integers(0, 5).flatmap(
                lambda n: texts if n == 5 else st.sampled_from(meaningful)
            )
        case inspect.IntType(ge=least, le=most):
            return st.integers(1, 6) | st.sampled_from(
                [least or 0, most or 2**63 - 1, most or 2**64]
            )
        case inspect.FloatType():
            return st.sampled_from([0.5, 1, 0, 5e-324, 1e308])
        case inspect.BoolType():
            return st.booleans()
        case inspect.NoneType():
            return st.none()
    return values
