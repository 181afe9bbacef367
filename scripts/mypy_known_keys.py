"""A mypy plugin that rejects a misspelt key in `message.get("key")`.

By itself mypy checks a TypedDict's keys only where they are indexed.
"""

from collections.abc import Callable

from mypy.errorcodes import TYPEDDICT_ITEM
from mypy.nodes import CallExpr, MemberExpr, StrExpr
from mypy.plugin import MethodContext, Plugin
from mypy.plugins.default import typed_dict_get_callback
from mypy.types import Type, TypedDictType, flatten_nested_unions, get_proper_types


class KnownKeys(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        return _check_get if fullname == "typing.Mapping.get" else None


def _check_get(ctx: MethodContext) -> Type:
    call = ctx.context
    is_on_message = isinstance(ctx.type, TypedDictType)
    if is_on_message and isinstance(call, CallExpr) and isinstance(call.callee, MemberExpr):
        key = call.args[0] if call.args else None
        message_type = ctx.api.get_expression_type(call.callee.expr)
        if isinstance(key, StrExpr) and key.value not in _keys_of(message_type):
            ctx.api.fail(f'This message has no key "{key.value}"', key, code=TYPEDDICT_ITEM)
    return typed_dict_get_callback(ctx)


def _keys_of(message_type: Type) -> set[str]:
    """A union of messages has the keys of all its members."""
    keys: set[str] = set()
    for member in get_proper_types(flatten_nested_unions([message_type])):
        if isinstance(member, TypedDictType):
            keys.update(member.items)
    return keys


def plugin(_version: str) -> type[Plugin]:
    return KnownKeys
