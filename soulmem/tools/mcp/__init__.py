"""The tools of Model Context Protocol servers. The `mcp` package is imported only on use."""

from soulmem.tools.mcp.tools import mcp_tools

__all__ = ["mcp_tools"]
