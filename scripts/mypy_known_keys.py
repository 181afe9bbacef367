"""A mypy plugin that rejects a misspelt key in `message.get("key")` and `"key" in message`.

By itself mypy checks a TypedDict's keys only where they are indexed.
"""

from collections.abc import Callable

from mypy.errorcodes import TYPEDDICT_ITEM
from mypy.nodes import CallExpr, ComparisonExpr, Expression, MemberExpr, StrExpr
from mypy.plugin import MethodContext, Plugin
from mypy.plugins.default import typed_dict_get_callback
from mypy.types import Type, TypedDictType, flatten_nested_unions, get_proper_types


class KnownKeys(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        hooks = {"typing.Mapping.get": _check_get, "typing.Mapping.__contains__": _check_in}
        return hooks.get(fullname)


def _check_get(ctx: MethodContext) -> Type:
    call = ctx.context
    if isinstance(call, CallExpr) and isinstance(call.callee, MemberExpr) and call.args:
        _require_known(ctx, call.args[0], call.callee.expr)
    return typed_dict_get_callback(ctx)


def _check_in(ctx: MethodContext) -> Type:
    if isinstance(ctx.context, ComparisonExpr):
        key, message = ctx.context.operands[:2]
        # mypy holds errors back while it tries `__contains__`, and then drops them.
        errors = ctx.api.msg.errors
        watchers = errors._watchers
        errors._watchers = []
        _require_known(ctx, key, message)
        errors._watchers = watchers
    return ctx.default_return_type


def _require_known(ctx: MethodContext, key: Expression, message: Expression) -> None:
    """In a union of messages, it is enough that one has the key."""
    if not (isinstance(ctx.type, TypedDictType) and isinstance(key, StrExpr)):
        return
    members = flatten_nested_unions([ctx.api.get_expression_type(message)])
    for member in get_proper_types(members):
        if isinstance(member, TypedDictType) and key.value in member.items:
            return
    ctx.api.fail(f'This message has no key "{key.value}"', key, code=TYPEDDICT_ITEM)


def plugin(_version: str) -> type[Plugin]:
    return KnownKeys
