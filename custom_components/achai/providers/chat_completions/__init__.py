"""OpenAI's Chat Completions, which most servers speak."""

from .model import ChatCompletions, connect

__all__ = ["ChatCompletions", "connect"]
