"""Functions, steps and MCP servers as a model's tools, and the loop that runs them."""

from soulmem.tools.context import ToolContext
from soulmem.tools.loop import use_tools
from soulmem.tools.mcp import mcp_tools
from soulmem.tools.progress import ToolEnded, ToolStarted
from soulmem.tools.tool import Tool

__all__ = ["Tool", "ToolContext", "ToolEnded", "ToolStarted", "mcp_tools", "use_tools"]
