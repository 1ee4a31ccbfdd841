"""Regions as decorators.

A generator or coroutine is in its region only while it runs: each resumption is one call of the region. So regions
stay nested when several of them alternate on one thread.
"""
import functools
import inspect
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from . import _pmcapi

Function = Callable[..., Any]


def resume_in_region(region: _pmcapi.Region, resumable: Any) -> Generator[Any, Any, Any]:
    """Equivalent to `yield from resumable`, with each resumption in `region`."""
    resume, argument = resumable.send, None
    while True:
        try:
            with region:
                item = resume(argument)
        except StopIteration as stop:
            return stop.value
        finally:
            argument = None  # an exception would keep this frame alive through its traceback
        try:
            resume, argument = resumable.send, (yield item)
        except BaseException as error:
            resume, argument = resumable.throw, error


@types.coroutine
def await_in_region(region: _pmcapi.Region, awaitable: Any) -> Generator[Any, Any, Any]:
    return (yield from resume_in_region(region, awaitable))


def wrap_function(region: _pmcapi.Region, function: Function) -> Function:
    def call_function(*arguments: Any, **keywords: Any) -> Any:
        with region:
            return function(*arguments, **keywords)
    return call_function


def wrap_generator(region: _pmcapi.Region, function: Function) -> Function:
    def run_generator(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        return (yield from resume_in_region(region, function(*arguments, **keywords)))
    return run_generator


def wrap_coroutine(region: _pmcapi.Region, function: Function) -> Function:
    async def run_coroutine(*arguments: Any, **keywords: Any) -> Any:
        return await await_in_region(region, function(*arguments, **keywords))
    return run_coroutine


def wrap_async_generator(region: _pmcapi.Region, function: Function) -> Function:
    async def run_async_generator(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*arguments, **keywords)
        step = generator.asend(None)
        while True:
            try:
                item = await await_in_region(region, step)
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield item))
            except BaseException as error:
                step = generator.athrow(error)
    return run_async_generator


def select_wrapper(function: Function) -> Callable[[_pmcapi.Region, Function], Function]:
    if inspect.isgeneratorfunction(function):
        return wrap_generator
    if inspect.iscoroutinefunction(function):
        return wrap_coroutine
    return wrap_async_generator if inspect.isasyncgenfunction(function) else wrap_function


def decorate_function(region: _pmcapi.Region | None, function: Any) -> Any:
    """If `region` is None, the region has the qualified name of `function`."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate_function(region, function.__func__))
    if not callable(function) or isinstance(function, type):
        expected = "a function" if region else "a str or a function"
        raise TypeError(f"region: the argument must be {expected}, not {function!r}")
    region = region or _pmcapi.region(str(getattr(function, "__qualname__", type(function).__qualname__)))
    return functools.wraps(function)(select_wrapper(function)(region, function))
